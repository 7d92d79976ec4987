// What follows a merge: completing the task, and removing the worktree.

import { useSignal } from "@preact/signals";
import { AgentActions } from "../control/actions";
import { call } from "../core/api";
import { useAction } from "../core/hooks";
import { links } from "../core/router";
import { store } from "../core/store";
import { toast } from "../core/toast";
import { atDesk } from "../devices/viewer";
import { FormError } from "../parts/feedback";
import { Icon } from "../parts/icons";

interface Props {
  sessionId: string;
  offer: Api.MergeOffer;
  /** The answer to a merge that was made from this view. */
  merged: Api.Merged | undefined;
  reload: () => unknown;
}

export function NextSteps({ sessionId, offer: { base_branch, worktree }, merged, reload }: Props) {
  const [action, completed] = [useAction(), useSignal(false)];
  const complete = ({ id, project, version, released }: Api.MergedTask) =>
    action.run(async () => {
      const move = { task_id: id, version, force: released, reason: "merged" };
      await call("POST /api/board/move", { project }, { ...move, to: "complete" });
      completed.value = true;
    });
  const remove = (ignored: boolean) =>
    action
      .run(async () => {
        await call("DELETE /api/sessions/{id}/worktree", { id: sessionId, ignored });
        toast("Removed the worktree. Its branch stays.");
      })
      .then(reload);
  const [task, agent] = [merged?.task, store.agent(sessionId)];
  return (
    <section class="next-steps" aria-label="After the merge">
      <p class="line good" role="status">
        <Icon name="check" />
        Merged into {base_branch}
        {merged && ` as ${merged.sha.slice(0, 7)}`}.
      </p>
      {merged?.notices.map((it) => (
        <p class="warn">{it}</p>
      ))}
      {task && (
        <p class="line wrap">
          <span class="grow">
            {completed.value ? "Completed " : "Logged to "}
            <a class="link" href={links.task(task.id, task.project)}>
              {task.id}
            </a>
            .
          </span>
          {task.can_complete && (
            <button
              class="button"
              data-decides
              disabled={completed.value}
              onClick={() => complete(task)}
            >
              Complete {task.id}
            </button>
          )}
        </p>
      )}
      {worktree && atDesk() && (
        <p class="line wrap">
          <span class="grow">
            {worktree.refusal ?? `The worktree ${worktree.path} is no longer needed.`}
            {worktree.ignored.length > 0 &&
              ` These ignored files would be deleted with it: ${worktree.ignored.join(", ")}.`}
          </span>
          {agent?.can.includes("stop") && <AgentActions agent={{ ...agent, can: ["stop"] }} />}
          <button
            class="button"
            data-decides
            disabled={Boolean(worktree.refusal)}
            onClick={() => remove(worktree.ignored.length > 0)}
          >
            Remove the worktree
          </button>
        </p>
      )}
      <FormError error={action.error.value} />
    </section>
  );
}
