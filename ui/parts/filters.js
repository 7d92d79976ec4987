// Form controls, and the filters that live in the address.

import { h } from "../core/dom.js";
import { basename } from "../core/format.js";
import { go, here, param } from "../core/router.js";
import { store } from "../core/store.js";
import { preferences } from "../core/stored.js";
import { icon } from "./icons.js";

/** @import {Attributes, Content} from "../core/dom.js" */

/** @param {string} label @param {Content[]} control */
export const field = (label, ...control) =>
  h("label.field", { key: label }, h("span", label), control);

/** A value that is not among the options joins them, so it is never lost. @param {Attributes} attributes @param {{value: string, label?: string}[]} options */
export function select({ value, ...attributes }, options) {
  const all = options.some((it) => it.value === value)
    ? options
    : [{ value, label: value }, ...options];
  return h(
    "select",
    attributes,
    all.map((it) =>
      h(
        "option",
        { key: it.value, props: { value: it.value }, selected: it.value === value },
        it.label ?? it.value,
      ),
    ),
  );
}

/** @param {string} name @param {{label: Content, href: string, current: boolean}[]} choices */
export function segmented(name, choices, { replace = false } = {}) {
  return h(
    "nav.segmented",
    { "aria-label": name },
    choices.map(({ label, href, current }) =>
      h("a", { href, "aria-current": current, "data-replace": replace }, label),
    ),
  );
}

/** The box that `/` reaches, kept in `?q=`. @param {string} label */
export function filterBox(label) {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => go(here({ q: target.value }), { replace: true });
  return h(
    "div.filter",
    icon("search"),
    h("input", {
      type: "search",
      "aria-label": label,
      placeholder: label,
      autocomplete: "off",
      maxlength: 500,
      value: param("q"),
      oninput,
    }),
    h("kbd", { "aria-hidden": true }, "/"),
  );
}

/** Each project by its folder's name, or by its whole path where two share a name. */
export function projectOptions() {
  const roots = store.projects.value ?? [];
  const byName = Map.groupBy(roots, basename);
  return roots.map((value) => ({
    value,
    label: byName.get(basename(value))?.length === 1 ? basename(value) : value,
  }));
}

/** The project in the address, else the one chosen last, else one in which an agent works. */
export function currentProject() {
  const roots = store.projects.value ?? [];
  const holdersFirst = store.sorted().sort((a, b) => Number(!a.task) - Number(!b.task));
  const guesses = [
    preferences.get("project"),
    ...holdersFirst.map(({ project }) => project),
    roots[0],
  ];
  return param("project") || guesses.find((root) => roots.includes(root)) || "";
}

/** @param {{value: string, all?: string}} options `all` labels the choice of no project */
export function projectSelect({ value, all }) {
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => {
    if (target.value) preferences.set("project", target.value);
    go(here({ project: target.value }));
  };
  const options = [...(all ? [{ value: "", label: all }] : []), ...projectOptions()];
  return select({ value, onchange, class: "project-select", "aria-label": "Project" }, options);
}

/** Says that a list is being held still, and offers its true order. @param {{behind: boolean, release: () => void}} steady */
export function paused({ behind, release }) {
  return (
    behind &&
    h("button.paused.button", { onclick: release }, icon("pause"), "Order held under your pointer")
  );
}
