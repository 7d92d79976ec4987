// A chat's decisions: the outline, its validation, and the prompt assembled from it.

import { draftTaskWith } from "../board/new-task-draft";
import { startChatWith } from "../control/new-chat-draft";
import { call } from "../core/api";
import { count } from "../core/format";
import { useEvent, useResource } from "../core/hooks";
import { store } from "../core/store";
import { attempt, copy } from "../core/toast";
import { atDesk } from "../devices/viewer";
import { Empty, Loading, Problem } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { Rendered } from "../parts/rendered";
import { Outline } from "./outline";
import "../parts/pane.css";

async function read(id: string) {
  const ledger = await call("GET /api/ledger/{id}", { id });
  const { valid, failures } = await call("GET /api/ledger/{id}/validate", { id });
  const prompt = valid ? (await call("GET /api/ledger/{id}/assemble", { id })).prompt : "";
  return { ledger, failures, prompt };
}

export function Ledger({ sessionId, project }: { sessionId: string; project?: string | null }) {
  const found = useResource(() => read(sessionId), [sessionId]);
  useEvent("ledger", ({ session_id }) => {
    if (store.same(session_id, found.value?.ledger.session_id ?? sessionId)) found.load();
  });
  if (!found.value) {
    return <div class="pane">{found.error ? <Problem error={found.error} /> : <Loading />}</div>;
  }
  const { ledger, failures, prompt } = found.value;
  if (!ledger.entries.length) {
    return (
      <Empty icon="ledger" title="No decisions yet">
        <p>
          Whenever the agent asks you to choose and you answer, here or in its terminal, the answer
          is recorded. Together the answers make a prompt for the next chat.
        </p>
      </Empty>
    );
  }
  const superseded = ledger.entries.filter(({ supersedes }) => supersedes).length;
  const dismiss = (cited: string) =>
    attempt(call("POST /api/ledger/{id}/dismiss", { id: sessionId }, { cited })).then(found.load);
  return (
    <div class="pane halves" tabIndex={0}>
      <section class="stack">
        <h2 class="line pane-head">
          Outline
          <span class="muted">
            {count(ledger.entries.length - superseded, "decision")}
            {superseded > 0 && `, and ${superseded} superseded`}
          </span>
        </h2>
        <Problem error={found.error} />
        {failures.map((failure) => (
          <Failure failure={failure} onDismiss={dismiss} />
        ))}
        {!failures.length && (
          <p class="notice good">
            <Icon name="check" />
            Valid: every id, parent and section checks out.
          </p>
        )}
        <Outline ledger={ledger} onAmended={atDesk() ? found.load : undefined} />
      </section>
      <Prompt prompt={prompt} project={project ?? ""} />
    </div>
  );
}

function Failure(props: { failure: Api.LedgerFailure; onDismiss: (cited: string) => unknown }) {
  const { kind, message, question, cited } = props.failure;
  return (
    <div class="notice warn">
      <Icon name="warning" />
      <div class="grow">
        <b>{message}</b>
        <p>{question}</p>
      </div>
      {cited && atDesk() && (
        <button class="button" data-decides onClick={() => props.onDismiss(cited)}>
          {kind === "superseded_citation" ? "It still stands" : `${cited} is no citation`}
        </button>
      )}
    </div>
  );
}

function Prompt({ prompt, project }: { prompt: string; project: string }) {
  const body = `\`\`\`xml\n${prompt.trimEnd()}\n\`\`\``;
  return (
    <section class="stack" aria-label="Assembled prompt">
      <div class="line wrap pane-head">
        <h2 class="grow">Assembled prompt</h2>
        {prompt && atDesk() && (
          <>
            <button class="button" onClick={() => copy(prompt, "the prompt")}>
              <Icon name="copy" />
              Copy
            </button>
            <button class="button" onClick={() => draftTaskWith(prompt, body, project)}>
              Make a task
            </button>
            <button class="button primary" onClick={() => startChatWith(prompt, project)}>
              Start a chat
            </button>
          </>
        )}
      </div>
      {prompt ? (
        <Rendered piece={{ kind: "code", language: "xml", text: prompt }} />
      ) : (
        <p class="muted">It is assembled once the ledger is valid.</p>
      )}
    </section>
  );
}
