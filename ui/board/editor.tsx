// The form that edits a task. What stands in the way of saving shows just above its buttons.

import { useLayoutEffect, useRef } from "preact/hooks";
import { MODIFIER, isModEnter } from "../core/keys";
import { toast } from "../core/toast";
import { classes } from "../parts/classes";
import { Problem } from "../parts/feedback";
import type { Edit } from "./edit";
import { TaskFields } from "./fields";
import type { Values } from "./values";
import { fieldName } from "./wording";

export function Editor({
  edit,
  values,
  choices,
}: {
  edit: Edit;
  values: Values;
  choices: Api.TaskChoices;
}) {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const sheet = form.current?.closest<HTMLElement>(".sheet");
    form.current?.querySelector("input")?.focus();
    return () => sheet?.focus();
  }, []);

  const clashing = edit.clashes.length > 0;
  function submit(event: Event) {
    event.preventDefault();
    // After a clash, only the button that says what it does may save.
    if (!clashing) edit.save();
  }
  function onKeyDown(event: KeyboardEvent) {
    if (isModEnter(event)) form.current?.requestSubmit();
    else if (event.key === "Enter" && event.target instanceof HTMLInputElement && edit.draft?.byKey)
      toast(`Press ${MODIFIER}+Enter to save.`);
    else return;
    event.preventDefault();
  }

  return (
    <form class="sheet-form" ref={form} onSubmit={submit} onKeyDown={onKeyDown}>
      <div class="sheet-body">
        <TaskFields values={values} choices={choices} change={edit.change} />
      </div>
      <div class="sheet-notices">
        {edit.clashes.map(({ name, theirs }) => (
          <p key={name} class="notice warn verbatim" role="alert" tabIndex={0}>
            {`Someone else has meanwhile changed the ${fieldName(name)} to:\n${theirs}`}
          </p>
        ))}
        <Problem error={edit.error} />
      </div>
      <footer class={classes("sheet-foot", edit.leaving && "unsaved")}>
        <span class="grow" role="status">
          {edit.leaving && "You have unsaved changes. Save or discard them to close."}
        </span>
        <button
          class="button"
          type="button"
          data-decides={edit.dirty || undefined}
          onClick={edit.end}
        >
          {edit.dirty ? "Discard" : "Cancel"}
        </button>
        {clashing ? (
          <button
            key="overwrite"
            class="button danger"
            type="button"
            data-decides
            onClick={edit.save}
          >
            Replace theirs with mine
          </button>
        ) : (
          <button key="save" class="button primary" data-decides={edit.draft?.byKey || undefined}>
            Save
          </button>
        )}
      </footer>
    </form>
  );
}
