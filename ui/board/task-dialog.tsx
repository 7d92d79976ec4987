// A task in a centred dialog. An unsaved edit is a draft: Esc and a click outside ask about it, and
// it is still there after the back button or a reload.

import { useSignal } from "@preact/signals";
import { call } from "../core/api";
import { useEvent, useResource } from "../core/hooks";
import { useKeys } from "../core/keys";
import { atDesk } from "../devices/viewer";
import { IconButton, Loading, Problem } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { Modal } from "../parts/modal";
import { useEdit } from "./edit";
import { Editor } from "./editor";
import type { Move } from "./moves";
import { TaskFacts } from "./task-facts";
import { TaskTabs } from "./task-tabs";
import "./task-dialog.css";

interface Props {
  list: Api.TaskList;
  taskId: string;
  move: Move;
  close: () => void;
}

export function TaskDialog({ list, taskId, move, close }: Props) {
  const params = { id: taskId, project: list.project };
  const found = useResource(() => call("GET /api/board/task/{id}", params));
  const history = useResource(() => call("GET /api/board/task/{id}/history", params));
  const decisions = useResource(() => call("GET /api/board/task/{id}/decisions", params));
  const removed = useSignal(false);
  const task = found.value;
  const edit = useEdit(params, found, close);
  useEvent("ledger", decisions.load);
  useEvent("task", (change) => {
    if (change.id !== (task?.id ?? taskId) || change.project !== list.project) return;
    removed.value = change.removed;
    if (!change.removed) for (const it of [found, history, decisions]) it.load();
  });
  useKeys(
    "Task",
    [{ keys: ["e"], does: "Edit the task", run: () => atDesk() && edit.start({ byKey: true }) }],
    { dialog: "task" },
  );

  const trouble = removed.value ? "This task's file has been removed." : found.error;
  return (
    <Modal kind="task" label={task ? `${task.id}: ${task.title}` : taskId} dismiss={edit.leave}>
      <header class="sheet-head">
        <span class="tag">{task?.id ?? taskId}</span>
        <h2 class="grow">{task?.title}</h2>
        {task && !task.error && !edit.draft && atDesk() && (
          <button class="button" onClick={() => edit.start({ byKey: false })}>
            <Icon name="edit" />
            Edit
          </button>
        )}
        <IconButton icon="close" label="Close" onClick={edit.leave} />
      </header>
      <div class="sheet-notices">
        <Problem error={trouble} />
      </div>
      {edit.draft ? (
        <Editor edit={edit} values={edit.draft.values} choices={list.choices} />
      ) : task ? (
        <div class="task-layout">
          <TaskTabs task={task} columns={list.columns} history={history} decisions={decisions} />
          <TaskFacts
            task={task}
            columns={list.columns}
            summary={history.value?.summary}
            move={move}
          />
        </div>
      ) : (
        !found.error && <Loading />
      )}
    </Modal>
  );
}
