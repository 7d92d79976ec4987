// A tool's input, whole: every argument by name, and nothing cut.

import { h } from "../core/dom.js";
import { visible } from "../core/format.js";

/** @param {Record<string, unknown>} input */
export function toolInput(input) {
  return Object.entries(input).map(([name, value]) =>
    h("div.argument", h("span.caption", visible(name)), h("pre", visible(spelled(value)))),
  );
}

/** A list takes a line for each item, as indenting it would fill the view with brackets. @param {unknown} value */
function spelled(value) {
  if (typeof value === "string") return value;
  if (!Array.isArray(value) || !value.length) return JSON.stringify(value, null, 2);
  return `[${value.map((item) => JSON.stringify(item)).join(",\n ")}]`;
}
