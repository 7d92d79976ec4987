// The controls that a task's dialog and the form for a new chat share.

import { call } from "../core/api";
import type { Resource } from "../core/resource";
import { attempt } from "../core/toast";
import "./start.css";

interface OptionProps {
  label: string;
  checked: boolean;
  /** Why the user has no choice, if that is so. */
  whyFixed?: string | null;
  onChange: (checked: boolean) => void;
}

export function Option({ label, checked, whyFixed, onChange }: OptionProps) {
  return (
    <label class="start-option">
      <input
        type="checkbox"
        checked={checked}
        disabled={Boolean(whyFixed)}
        onChange={({ currentTarget }) => onChange(currentTarget.checked)}
      />
      <span>
        {label}
        {whyFixed && <small class="caption">{whyFixed}</small>}
      </span>
    </label>
  );
}

/** Says what a new worktree would run, if anything. */
export function SetupNote(props: {
  project: string;
  found: Resource<Api.StartChoices | undefined>;
}) {
  const { project, found } = props;
  if (!found.value?.setup_command) return null;
  const trust = () =>
    attempt(call("POST /api/cognition/trust", { project }, { trusted: true }).then(found.load));
  return (
    <p class="caption setup-note">
      The set-up command <code>{found.value.setup_command}</code>{" "}
      {found.value.trusted ? (
        "runs first."
      ) : (
        <>
          is skipped unless you{" "}
          <button type="button" class="link" data-decides onClick={trust}>
            trust this project
          </button>
          .
        </>
      )}
    </p>
  );
}
