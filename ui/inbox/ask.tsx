// One question of a request, with its choices and a box for another answer.

import { useId } from "preact/hooks";
import { visible } from "../core/format";
import type { Picks } from "./drafts";

interface Props {
  ask: Api.Question["asks"][number];
  picks: Picks;
  disabled: boolean;
  onChange: (picks: Picks) => void;
}

export function Ask({ ask, picks, disabled, onChange }: Props) {
  const { question, header, choices, multi_select, free_text } = ask;
  const name = useId();
  // A single answer is either a choice or typed, never both.
  function pick(label: string, checked: boolean) {
    if (!multi_select) return onChange({ labels: [label], text: "" });
    const wanted = (it: string) => (it === label ? checked : picks.labels.includes(it));
    onChange({ ...picks, labels: choices.map((it) => it.label).filter(wanted) });
  }
  const write = (text: string) => onChange({ labels: multi_select ? picks.labels : [], text });
  return (
    <fieldset disabled={disabled}>
      <legend>
        {header && <span class="tag">{visible(header)}</span>}
        {visible(question)}
        {multi_select && <span class="muted"> (one or more)</span>}
      </legend>
      <div class="choices">
        {choices.map(({ label, description, preview }) => (
          <label class="choice">
            <input
              type={multi_select ? "checkbox" : "radio"}
              name={name}
              checked={picks.labels.includes(label)}
              onChange={({ currentTarget }) => pick(label, currentTarget.checked)}
            />
            <span class="grow">
              <b>{visible(label)}</b>
              {description && <small>{visible(description)}</small>}
              {preview && <pre class="code">{visible(preview)}</pre>}
            </span>
          </label>
        ))}
        {free_text && (
          <textarea
            class="other"
            rows={1}
            aria-label="Another answer"
            placeholder={choices.length ? "Something else" : "Your answer"}
            value={picks.text}
            onInput={({ currentTarget }) => write(currentTarget.value)}
          />
        )}
      </div>
    </fieldset>
  );
}
