// A tool's input, whole: every argument by name, and nothing cut.

import { h } from "../core/dom.js";
import { visible } from "../core/format.js";

/** @param {Record<string, unknown>} input */
export function toolInput(input) {
  return Object.entries(input).map(([name, value]) =>
    h(
      "div.argument",
      h("span.caption", visible(name)),
      h("pre", visible(typeof value === "string" ? value : JSON.stringify(value, null, 2))),
    ),
  );
}
