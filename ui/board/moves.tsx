// Moving a task. Each move names the task as the user saw it, and the daemon refuses any other.

import { useSignal } from "@preact/signals";
import { Failure, call, explain } from "../core/api";
import type { Resource } from "../core/resource";
import { toast } from "../core/toast";
import { Modal } from "../parts/modal";
import { labelOf, spotlight } from "./task-list";
import { Sentence } from "./wording";

export type Move = (seen: Api.Task, to: Api.TaskStatus, force?: boolean) => Promise<void>;

export const asSeen = ({ id, version, owner }: Api.Task) => ({
  task_id: id,
  version,
  seen_owner: owner?.session_id ?? "",
});

const isAsSeen = (seen: Api.Task, now: Api.Task) =>
  seen.version === now.version && seen.owner?.session_id === now.owner?.session_id;

export function useMoves(tasks: Resource<Api.TaskList>) {
  const refused = useSignal<{ seen: Api.Task; to: Api.TaskStatus; reason: string }>();
  const label = (status?: string) => labelOf(tasks.value?.columns ?? [], status);

  const move: Move = async (seen, to, force = false) => {
    refused.value = undefined;
    if (to === seen.status) return;
    const { project, id } = seen;
    try {
      await call("POST /api/board/move", { project }, { ...asSeen(seen), to, force });
      spotlight.value = { project, id, takesFocus: false };
      await tasks.load(); // the move's own answer may be older than an event
      toast(`Moved ${id} to ${label(to)}`);
    } catch (error) {
      const conflict = error instanceof Failure && error.status === 409;
      if (conflict) await tasks.load();
      const now = tasks.value?.tasks.find((task) => task.id === id);
      if (conflict && now && !isAsSeen(seen, now)) {
        const state = `It is in ${label(now.status)}${now.owner ? ", and an agent holds it" : ""}.`;
        toast(`${id} changed just before your move, so it was not moved. ${state}`, {
          failed: true,
        });
      } else if (conflict && !force) refused.value = { seen, to, reason: explain(error) };
      else toast(explain(error), { failed: true });
    }
  };
  return { move, refused };
}

/** Asks what to do about a move that one of the board's rules forbids. */
export function RefusedMove({ move, refused }: ReturnType<typeof useMoves>) {
  if (!refused.value) return null;
  const { seen, to, reason } = refused.value;
  const dismiss = () => void (refused.value = undefined);
  const title = `${seen.id} was not moved`;
  return (
    <Modal kind="confirm" label={title} dismiss={dismiss}>
      <header class="sheet-head">
        <h2>{title}</h2>
      </header>
      <p class="sheet-body">
        <Sentence text={reason} />
      </p>
      <footer class="sheet-foot">
        <span class="grow muted">A forced move is noted in the task's history.</span>
        <button class="button" data-decides onClick={() => move(seen, to, true)}>
          Move anyway
        </button>
        <button class="button primary" onClick={dismiss}>
          Leave it
        </button>
      </footer>
    </Modal>
  );
}
