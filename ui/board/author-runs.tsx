// The tasks that agents are writing, or failed to write. They stay on the board until dismissed.

import type { ComponentChildren } from "preact";
import { call } from "../core/api";
import { plain } from "../core/format";
import { useEvent, useResource } from "../core/hooks";
import { links, segments } from "../core/router";
import { store } from "../core/store";
import { attempt, toast } from "../core/toast";
import { atDesk } from "../devices/viewer";
import { classes } from "../parts/classes";
import { Glyph } from "../presence/agent";
import { newTaskDraft } from "./new-task-draft";
import { reveal } from "./task-list";
import "./author-runs.css";

export function AuthorRuns({ project }: { project: string }) {
  const found = useResource(() => call("GET /api/board/author", { project }));
  const runs = found.value?.runs ?? [];
  useEvent("chat", ({ type, purpose, session_id }) => {
    if (purpose !== "author" || type === "text") return;
    const ended = type === "end" && runs.find((run) => run.session_id === session_id);
    if (ended) attempt(showResult(ended));
    found.load();
  });
  const dismiss = (id: string) =>
    attempt(call("DELETE /api/board/author/{id}", { id }).then(found.load));
  if (!runs.length) return null;
  return (
    <section class="author-runs" aria-label="Tasks that an agent writes">
      {runs.map((run) => (
        <AuthorNotice key={run.session_id} run={run} prompt={run.prompt}>
          <button class="button" data-decides onClick={() => dismiss(run.session_id)}>
            Dismiss
          </button>
        </AuthorNotice>
      ))}
    </section>
  );
}

/** Tell of the task that a run wrote. An open dialog, which may follow the run, is left alone. */
async function showResult({ session_id, project, prompt }: Api.AuthorRun) {
  const { task: id } = await call("GET /api/cognition/chat/{id}/run", { id: session_id });
  if (!id) return;
  const draft = newTaskDraft(project);
  if (draft.value.prompt === prompt) draft.value = { ...draft.value, prompt: undefined };
  const task = await call("GET /api/board/task/{id}", { id, project });
  toast(`The agent wrote ${id}`);
  if (segments().join() === "board")
    reveal(task, { takesFocus: document.activeElement === document.body });
}

interface NoticeProps {
  run: Api.Run;
  prompt?: string;
  /** What can be done once the run has ended. */
  children?: ComponentChildren;
}

export function AuthorNotice({ run, prompt, children }: NoticeProps) {
  const id = run.session_id;
  const agent = store.agent(id);
  const running = run.state === "running";
  const stop = () => attempt(call("POST /api/cognition/chat/{id}/cancel", { id }));
  return (
    <div
      class={classes("notice author-run", !running && "warn")}
      role={running ? "status" : "alert"}
    >
      {running && agent && <Glyph agent={agent} />}
      <div class="grow">
        {prompt && (
          <p class="clip" title={prompt}>
            <b>{running ? "An agent is writing a task: " : "No task was written for: "}</b>
            {prompt}
          </p>
        )}
        {running ? (
          <p class="clip">{agent?.activity ?? "The agent is reading the project…"}</p>
        ) : (
          <p>{plain(run.error ?? "The agent ended without writing a task.")}</p>
        )}
      </div>
      <a class="link" href={links.chat(id)}>
        Open its chat
      </a>
      {!atDesk() ? null : running ? (
        <button key="stop" class="button" type="button" data-decides onClick={stop}>
          Stop
        </button>
      ) : (
        children
      )}
    </div>
  );
}
