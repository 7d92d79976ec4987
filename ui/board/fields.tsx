// The fields that create and edit a task. Their choices come from the board.

import { Field, Select } from "../parts/filters";
import type { Values } from "./values";
import "./fields.css";

interface Props {
  values: Values;
  choices: Api.TaskChoices;
  change: (values: Partial<Values>) => void;
}

export function TaskFields({ values, choices, change }: Props) {
  const typed = (name: keyof Values) => ({
    name,
    value: values[name],
    autocomplete: "off",
    onInput: (event: { currentTarget: { value: string } }) =>
      change({ [name]: event.currentTarget.value }),
  });
  const chosen = (name: keyof Values) => ({
    name,
    value: values[name],
    onChange: (value: string) => change({ [name]: value }),
  });
  const lanes = choices.swimlanes.map(({ id, label }) => ({ value: id, label }));
  return (
    <>
      <Field label="Title">
        <input type="text" {...typed("title")} required autofocus />
      </Field>
      <div class="fields">
        <Field label="Kind">
          <Select {...chosen("kind")} options={choices.kinds.map((value) => ({ value }))} />
        </Field>
        <Field label="Priority">
          <Select
            {...chosen("priority")}
            options={choices.priorities.map((value) => ({ value }))}
          />
        </Field>
        <Field label="Appetite">
          <input type="text" {...typed("appetite")} required placeholder="30m, 2h, 1d" />
        </Field>
        <Field label="Swimlane">
          {lanes.length ? (
            <Select {...chosen("swimlane")} options={lanes} />
          ) : (
            <input type="text" {...typed("swimlane")} />
          )}
        </Field>
      </div>
      <div class="fields">
        <Field label="Labels">
          <input
            type="text"
            {...typed("labels")}
            placeholder={choices.labels.slice(0, 3).join(", ")}
            title='Commas part the labels. Put one that has a comma in quotes: "a, b".'
          />
        </Field>
        <Field label="Epic">
          <input type="text" {...typed("epic")} />
        </Field>
        <Field label="Depends on">
          <input type="text" {...typed("depends_on")} placeholder="Task ids, with commas" />
        </Field>
      </div>
      <Field label="Description">
        <textarea class="mono" {...typed("body")} rows={11} placeholder="Markdown" />
      </Field>
    </>
  );
}
