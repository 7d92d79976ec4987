// A task as a form holds it: every value as it was typed.

export type Values = Record<
  | "title"
  | "kind"
  | "priority"
  | "appetite"
  | "swimlane"
  | "epic"
  | "labels"
  | "depends_on"
  | "body",
  string
>;

export function blank(choices: Api.TaskChoices): Values {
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

export function valuesOf(task: Api.TaskDetail): Values {
  return {
    title: task.title,
    kind: task.kind ?? "",
    priority: task.priority,
    appetite: task.appetite,
    swimlane: task.swimlane ?? "",
    epic: task.epic ?? "",
    labels: joinList(task.labels),
    depends_on: joinList(task.depends_on),
    body: task.description,
  };
}

export function changedFields(before: Values, after: Values) {
  return (Object.keys(before) as (keyof Values)[]).filter((name) => before[name] !== after[name]);
}

/** The values as the API takes them. */
export function requestOf(values: Values) {
  return {
    ...values,
    swimlane: values.swimlane.trim() || null,
    epic: values.epic.trim() || null,
    labels: splitList(values.labels),
    depends_on: splitList(values.depends_on),
  };
}

/** Join with commas. An item that has a comma of its own goes in quotes, as in CSV. */
export function joinList(items: string[]) {
  const quoted = (item: string) => `"${item.replaceAll('"', '""')}"`;
  return items.map((item) => (/,|^"/.test(item) ? quoted(item) : item)).join(", ");
}

function splitList(text: string) {
  const items = text.matchAll(/\s*"((?:[^"]|"")*)"\s*(?=,|$)|[^,]+/g);
  return Array.from(items, ([bare, quoted]) =>
    (quoted?.replaceAll('""', '"') ?? bare).trim(),
  ).filter(Boolean);
}
