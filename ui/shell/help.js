// The keys that work on this page.

import { h } from "../core/dom.js";
import { scopes } from "../core/keys.js";
import { iconButton } from "../parts/feedback.js";
import { modal } from "../parts/modal.js";

/** @type {Record<string, string>} */
const NAMES = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

/** @param {string[]} keys */
export function keyCaps(keys) {
  return h(
    "span.keys",
    keys.map((key, index) => [
      index > 0 && "or",
      key.split(/[ +]/).map((name) => h("kbd", NAMES[name] ?? name)),
    ]),
  );
}

/** @param {() => void} dismiss */
export function help(dismiss) {
  return modal(
    { kind: "help", label: "Keys", dismiss },
    h(
      "header.sheet-head",
      h("h2.grow", "Keys"),
      h("span.caption", "They are off while you type."),
      iconButton("close", "Close", dismiss),
    ),
    h(
      "div.sheet-body",
      { tabindex: 0 },
      h(
        "div.shortcuts",
        [...Map.groupBy(scopes, ({ title }) => title)].map(([title, own]) =>
          h(
            "section",
            h("h3.caption", title),
            h(
              "dl",
              own
                .toReversed()
                .flatMap(({ shortcuts }) => shortcuts)
                .map(({ keys, does }) => h("div", h("dt", does), h("dd", keyCaps(keys)))),
            ),
          ),
        ),
      ),
    ),
  );
}
