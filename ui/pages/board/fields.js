// The form that creates and edits a task. Its choices come from the board.

import { h } from "../../core/dom.js";
import { field, select } from "../../parts/filters.js";

/**
 * A form's values, all as typed.
 * @typedef {Record<"title" | "kind" | "priority" | "appetite" | "swimlane" | "epic" | "labels" | "depends_on" | "body", string>} Values
 */

/** @param {Api.TaskChoices} choices @returns {Values} */
export function blank(choices) {
  return {
    title: "",
    kind: choices.default_kind,
    priority: choices.default_priority,
    appetite: choices.default_appetite,
    swimlane: choices.swimlanes[0]?.id ?? "",
    epic: "",
    labels: "",
    depends_on: "",
    body: "",
  };
}

/** @param {Api.TaskDetail} task @returns {Values} */
export function valuesOf(task) {
  return {
    title: task.title,
    kind: task.kind ?? "",
    priority: task.priority,
    appetite: task.appetite,
    swimlane: task.swimlane ?? "",
    epic: task.epic ?? "",
    labels: task.labels.join(", "),
    depends_on: task.depends_on.join(", "),
    body: task.description,
  };
}

/** @param {Values} before @param {Values} after */
export function changedFields(before, after) {
  const names = /** @type {(keyof Values)[]} */ (Object.keys(before));
  return names.filter((name) => before[name] !== after[name]);
}

/** The values as the API takes them. @param {Values} values */
export function requestOf(values) {
  const list = (/** @type {string} */ text) =>
    text
      .split(",")
      .map((it) => it.trim())
      .filter(Boolean);
  return {
    ...values,
    swimlane: values.swimlane.trim() || null,
    epic: values.epic.trim() || null,
    labels: list(values.labels),
    depends_on: list(values.depends_on),
  };
}

/** @param {Values} values @param {Api.TaskChoices} choices @param {(values: Partial<Values>) => void} change */
export function taskFields(values, choices, change) {
  /** @param {keyof Values} name */
  const bound = (name) => ({
    name,
    value: values[name],
    oninput: (/** @type {{target: HTMLInputElement}} */ { target }) =>
      change({ [name]: target.value }),
  });
  /** @param {keyof Values} name @param {Record<string, unknown>} [more] */
  const text = (name, more) =>
    h("input", { type: "text", autocomplete: "off", ...bound(name), ...more });
  const lanes = choices.swimlanes.map(({ id, label }) => ({ value: id, label }));
  return [
    field("Title", text("title", { required: true, autofocus: true })),
    h(
      "div.fields",
      field(
        "Kind",
        select(
          bound("kind"),
          choices.kinds.map((value) => ({ value })),
        ),
      ),
      field(
        "Priority",
        select(
          bound("priority"),
          choices.priorities.map((value) => ({ value })),
        ),
      ),
      field("Appetite", text("appetite", { required: true, placeholder: "30m, 2h, 1d" })),
      field("Swimlane", lanes.length ? select(bound("swimlane"), lanes) : text("swimlane")),
    ),
    h(
      "div.fields",
      field("Labels", text("labels", { placeholder: choices.labels.slice(0, 3).join(", ") })),
      field("Epic", text("epic")),
      field("Depends on", text("depends_on", { placeholder: "Task ids, with commas" })),
    ),
    field(
      "Description",
      h("textarea.mono", { ...bound("body"), rows: 11, placeholder: "Markdown" }),
    ),
  ];
}
