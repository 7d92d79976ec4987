// A project's tasks, kept in step with the daemon, and which of them the board shows.

import { signal } from "@preact/signals";
import { call, query } from "../core/api";
import { matches } from "../core/format";
import { useEvent, useResource } from "../core/hooks";
import { go, here, param } from "../core/router";

export function useTaskList(project: string) {
  const tasks = useResource(() => call("GET /api/board/list", { project }), [project]);
  useEvent(
    "board",
    (change) => change.project === (tasks.value?.project ?? project) && tasks.load(),
  );
  useEvent("task", (task) => {
    const list = tasks.value;
    if (task.project !== (list?.project ?? project)) return;
    // An answer under way may be older than this event. Only the list says why tasks have gone.
    if (!list || tasks.busy || task.removed || list.notice) tasks.load();
    if (!list) return;
    const at = list.tasks.findIndex(({ id }) => id === task.id);
    const kept = task.removed ? [] : [task];
    tasks.value = { ...list, tasks: list.tasks.toSpliced(at < 0 ? Infinity : at, 1, ...kept) };
  });
  return tasks;
}

/** The board's address with its filter. `dialog` is a task's id, or "new". */
export function boardAddress(project: string, dialog?: string) {
  const path = dialog ? `/board/${encodeURIComponent(dialog)}` : "/board";
  return path + query({ project, q: param("q") });
}

export function passesFilter({ id, title, kind, priority, epic, swimlane, labels }: Api.Task) {
  return matches(param("q"), [id, title, kind, priority, epic, swimlane, ...labels]);
}

export const labelOf = (columns: Api.Column[], status: string | null | undefined) =>
  columns.find((column) => column.status === status)?.label;

/** The card that the user made or moved last. It shows however long its column is. */
export const spotlight = signal<{ project: string; id: string; takesFocus: boolean }>();

/** Bring a new task into sight, and drop a filter that would hide it. */
export function reveal(task: Api.Task, { takesFocus = true } = {}) {
  spotlight.value = { project: task.project, id: task.id, takesFocus };
  if (!passesFilter(task)) go(here({ q: null }), { replace: true });
}
