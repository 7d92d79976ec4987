// A new task: written in a form, or by an agent from one prompt.

import { useLayoutEffect, useRef } from "preact/hooks";
import { call, explain } from "../core/api";
import { useAction, useEvent, useResource } from "../core/hooks";
import { submitOnModEnter } from "../core/keys";
import { go, here, links, param } from "../core/router";
import { store } from "../core/store";
import { toast } from "../core/toast";
import { IconButton, Problem } from "../parts/feedback";
import { Field, Segmented } from "../parts/filters";
import { Modal } from "../parts/modal";
import { ModelSelect, starters } from "../parts/starters";
import { AuthorNotice } from "./author-runs";
import { TaskFields } from "./fields";
import { newTaskDraft } from "./new-task-draft";
import { reveal } from "./task-list";
import { blank, requestOf } from "./values";

export function NewTask({ list, close }: { list: Api.TaskList; close: () => void }) {
  const { project, choices } = list;
  const draft = newTaskDraft(project);
  const { prompt = "", model = "", ...typed } = draft.value;
  const values = { ...blank(choices), ...typed };
  const change = (changed: typeof draft.value) => (draft.value = { ...draft.value, ...changed });
  const form = useRef<HTMLFormElement>(null);
  const action = useAction();
  const run = useAuthorRun(project);
  const byAgent = param("mode") === "agent";
  const blocked =
    action.busy.value || (byAgent && (run?.state === "running" || !starters().length));

  async function create() {
    const sent = draft.value;
    const task = await call("POST /api/board/create", { project }, requestOf(values));
    toast(`Created ${task.id}`);
    if (draft.value !== sent) return; // more was typed meanwhile, and stays
    draft.value = prompt ? { prompt, model } : {};
    if (!form.current) return;
    reveal(task);
    close();
  }

  async function startAgent() {
    const started = await call(
      "POST /api/board/author",
      { project },
      { prompt, model: model || null },
    );
    if (form.current) go(here({ author: started.session_id }), { replace: true });
    else toast("The agent is writing the task");
  }

  async function submit(event: Event) {
    event.preventDefault();
    if (blocked || (await action.run(byAgent ? startAgent : create))) return;
    if (!form.current)
      toast(`The task was not created. ${explain(action.error.value)}`, { failed: true });
  }

  return (
    <Modal kind="form" label="New task" dismiss={close}>
      <header class="sheet-head">
        <h2 class="grow">New task</h2>
        <Segmented
          name="How to write it"
          replace
          choices={[
            { label: "Form", href: here({ mode: null, author: null }), current: !byAgent },
            { label: "Agent", href: here({ mode: "agent" }), current: byAgent },
          ]}
        />
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <form class="sheet-form" ref={form} onSubmit={submit} onKeyDown={submitOnModEnter}>
        <div class="sheet-body">
          {byAgent ? (
            <PromptFields prompt={prompt} model={model} change={change} />
          ) : (
            <TaskFields values={values} choices={choices} change={change} />
          )}
        </div>
        <div class="sheet-notices">
          {run && !run.task && <AuthorNotice run={run} />}
          <Problem error={action.error.value} />
        </div>
        <footer class="sheet-foot">
          <span class="grow muted">Closing keeps your draft.</span>
          <button class="button primary" disabled={blocked}>
            {byAgent ? "Start the agent" : "Create task"}
          </button>
        </footer>
      </form>
    </Modal>
  );
}

/** Follow the run that the address names, and open the task that it writes. */
function useAuthorRun(project: string) {
  const id = param("author");
  const found = useResource(
    async () => (id ? call("GET /api/cognition/chat/{id}/run", { id }) : undefined),
    [id],
  );
  useEvent("chat", ({ type, purpose }) => type === "end" && purpose === "author" && found.load());
  const written = found.value?.state !== "running" && found.value?.task;
  useLayoutEffect(() => {
    if (!written) return;
    const draft = newTaskDraft(project);
    draft.value = { ...draft.value, prompt: undefined };
    toast(`The agent wrote ${written}`);
    go(links.task(written, project), { replace: true });
  }, [written]);
  return found.value;
}

interface PromptProps {
  prompt: string;
  model: string;
  change: (changed: { prompt?: string; model?: string }) => unknown;
}

function PromptFields({ prompt, model, change }: PromptProps) {
  const [starter] = starters();
  return (
    <>
      <p class="muted">
        An agent reads the project and writes the task. It can change nothing else.
      </p>
      <Field label="What should the task achieve?">
        <textarea
          name="prompt"
          value={prompt}
          onInput={({ currentTarget }) => change({ prompt: currentTarget.value })}
          rows={7}
          required
          autofocus
        />
      </Field>
      {starter && (
        <div class="fields">
          <Field label="Model">
            <ModelSelect
              adapter={starter}
              name="model"
              value={model}
              onChange={(model) => change({ model })}
            />
          </Field>
        </div>
      )}
      {!starter && store.adapters.value && (
        <p class="notice bad" role="alert">
          <span>
            No agent here can start a chat. <code>agent-hub doctor</code> says why.
          </span>
        </p>
      )}
    </>
  );
}
