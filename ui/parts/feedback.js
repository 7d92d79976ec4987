// How the page tells what happened: toasts, empty states and errors.

import { explain } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { icon } from "./icons.js";

/** @import {Content} from "../core/dom.js" */
/** @import {IconName} from "./icons.js" */

let timer = 0;

/** @param {string} message @param {{failed?: boolean}} [options] */
export function toast(message, { failed = false } = {}) {
  const box = /** @type {HTMLElement} */ (document.getElementById("toast"));
  patch(box, [icon(failed ? "warning" : "check"), h("span", message)]);
  box.classList.toggle("failed", failed);
  // Shown anew each time, which puts it above a dialog that opened since.
  box.togglePopover(false);
  box.togglePopover(true);
  clearTimeout(timer);
  timer = setTimeout(() => box.togglePopover(false), failed ? 8000 : 2500);
}

/** Tell of a failure by toast. @param {Promise<unknown>} action @returns {Promise<boolean>} whether it worked */
export async function attempt(action) {
  try {
    await action;
    return true;
  } catch (error) {
    toast(explain(error), { failed: true });
    return false;
  }
}

/** @param {string} text @param {string} what */
export async function copy(text, what) {
  // The clipboard is missing where the page is served over plain HTTP from another host.
  const written = navigator.clipboard?.writeText(text) ?? Promise.reject();
  await written.then(
    () => toast(`Copied ${what}`),
    () =>
      toast(`The browser refused to copy ${what}. Select it and copy by hand.`, { failed: true }),
  );
}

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
