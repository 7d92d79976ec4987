// A task's status and its owner. Choosing a status moves nothing: a button does that.

import { useSignal } from "@preact/signals";
import { call } from "../core/api";
import { clock } from "../core/format";
import { useAction } from "../core/hooks";
import { isModEnter } from "../core/keys";
import { atDesk } from "../devices/viewer";
import { FormError } from "../parts/feedback";
import { Field, Select } from "../parts/filters";
import { OwnerActions, OwnerLink } from "./card";
import { type Move, asSeen } from "./moves";
import { labelOf } from "./task-list";

export function Status({
  task,
  columns,
  move,
}: {
  task: Api.Task;
  columns: Api.Column[];
  move: Move;
}) {
  const chosen = useSignal<{ seen: Api.Task; to: Api.TaskStatus }>();
  const action = useAction();
  const choice = chosen.value?.to === task.status ? undefined : chosen.value;
  const confirm = () =>
    choice &&
    action.run(async () => {
      await move(choice.seen, choice.to);
      chosen.value = undefined;
    });
  const keepsOwner = choice?.to === "in_progress" || choice?.to === "testing";
  return (
    <div class="field task-status" onKeyDown={(event) => isModEnter(event) && confirm()}>
      <Field label="Status">
        <Select
          value={choice?.to ?? task.status}
          options={columns.map(({ status, label }) => ({ value: status, label }))}
          disabled={Boolean(task.error) || !atDesk()}
          onChange={(to) =>
            (chosen.value =
              to === task.status ? undefined : { seen: task, to: to as Api.TaskStatus })
          }
        />
      </Field>
      {choice && task.owner && !keepsOwner && (
        <p class="warn">This takes the task from its owner.</p>
      )}
      {choice && (
        <div class="line">
          <button class="button primary" data-decides onClick={confirm}>
            Move to {labelOf(columns, choice.to)}
          </button>
          <button class="button" onClick={() => (chosen.value = undefined)}>
            Cancel
          </button>
        </div>
      )}
    </div>
  );
}

export function Owner({ task, owner }: { task: Api.Task; owner: Api.Owner }) {
  const action = useAction();
  const release = () =>
    action.run(() => call("POST /api/board/release", { project: task.project }, asSeen(task)));
  return (
    <div class="field">
      <span>Owner</span>
      <OwnerLink owner={owner} />
      <OwnerActions owner={owner} />
      {owner.note && (
        <p class="warn">
          {owner.note}
          {owner.release_at && ` That is due at ${clock(owner.release_at)}.`}
        </p>
      )}
      {owner.releasable && atDesk() && (
        <button class="button" data-decides onClick={release}>
          Release now
        </button>
      )}
      <FormError error={action.error.value} />
    </div>
  );
}
