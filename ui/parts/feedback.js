// How the page tells what happened: toasts, empty states and errors.

import { explain } from "../core/api.js";
import { h } from "../core/dom.js";
import { attempt, copy, toast } from "../core/toast.ts";
import { icon } from "./icons.js";

/** @import {Content} from "../core/dom.js" */
/** @import {IconName} from "./icons.js" */

export { attempt, copy, toast };

/** A shell command with a button that copies it. @param {string} text */
export function command(text) {
  return h(
    "span.command",
    h("code", text),
    iconButton("copy", `Copy ${text}`, () => copy(text, "the command")),
  );
}

/** @param {IconName} name @param {string} label @param {() => unknown} onclick */
export function iconButton(name, label, onclick) {
  const attributes = { type: "button", "aria-label": label, title: label, onclick };
  return h("button.icon-button", attributes, icon(name));
}

/** @param {IconName} name @param {string} title @param {Content[]} nextStep */
export function empty(name, title, ...nextStep) {
  return h("div.empty", h("div.empty-icon", icon(name)), h("h2", title), nextStep);
}

/** @param {Error | string | null | undefined} error */
export function problem(error) {
  return error && h("p.notice.bad", { role: "alert" }, icon("warning"), h("span", explain(error)));
}

export const loading = () => h("p.loading", { role: "status" }, "Loading…");

/** A definition list of the facts that have a value. @param {[string, Content][]} rows */
export function facts(rows) {
  const known = rows.filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))),
  );
}
