// A task's description and its work log.

import { call } from "../core/api";
import { useDraft } from "../core/drafts";
import { useAction } from "../core/hooks";
import { links } from "../core/router";
import { atDesk } from "../devices/viewer";
import { FormError } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { Markdown } from "../parts/rendered";
import { Sentence, faultOf } from "./wording";

export function Overview({ task }: { task: Api.TaskDetail }) {
  const { error, last_words, description } = task;
  if (error) {
    return (
      <>
        <p class="notice bad" role="alert">
          <Icon name="warning" />
          <Sentence text={`${task.path}: ${faultOf(error)}`} />
        </p>
        <p class="muted">
          The hub never writes to a file that it can't read. Mend it in your editor, and the card
          follows.
        </p>
        {task.body && <pre class="code">{task.body}</pre>}
      </>
    );
  }
  return (
    <>
      {last_words && (
        <section class="notice stack last-words">
          <a class="link" href={links.chat(last_words.session_id)}>
            The last words of the agent that held it
          </a>
          {last_words.text && <Markdown text={last_words.text} />}
        </section>
      )}
      {description.trim() ? <Markdown text={description} /> : <p class="muted">No description.</p>}
      <WorkLog task={task} />
    </>
  );
}

function WorkLog({ task: { id, project, work_log } }: { task: Api.TaskDetail }) {
  const draft = useDraft(`task:${project}:${id}:log`);
  const action = useAction();
  function add(event: Event) {
    event.preventDefault();
    const summary = draft.value;
    action.run(async () => {
      await call("POST /api/board/log", { project }, { task_id: id, summary });
      if (draft.value === summary) draft.value = "";
    });
  }
  return (
    <section class="stack">
      <h3>Work log</h3>
      {work_log.length > 0 && (
        <ol class="log">
          {work_log.map(({ date, author, text }) => (
            <li>
              <time class="muted">{date}</time>
              <p class="grow verbatim">
                {author && <b>{author}: </b>}
                <LogText text={text} />
              </p>
            </li>
          ))}
        </ol>
      )}
      <form class="line" onSubmit={add} hidden={!atDesk()}>
        <input
          class="grow"
          type="text"
          required
          autocomplete="off"
          aria-label="Add to the work log"
          placeholder="Add to the work log"
          value={draft.value}
          onInput={({ currentTarget }) => (draft.value = currentTarget.value)}
        />
        <button class="button">Add</button>
      </form>
      <FormError error={action.error.value} />
    </section>
  );
}

// Code, bold text, and a link to the web or to a chat, such as the one that a release writes.
const MARK =
  /`([^`]+)`|\*\*([^*]+)\*\*|\[([^\][]+)\]\((\/chats\/[\w-]+|https?:\/\/[^\s()]+)\)|[^`*[]+|./gs;

/** One entry of a work log. It is a line of text, so only these few marks of Markdown count. */
export function LogText({ text }: { text: string }) {
  return Array.from(text.matchAll(MARK), ([words, code, bold, label, href]) => {
    if (code) return <code>{code}</code>;
    if (bold) return <b>{bold}</b>;
    if (!href) return words;
    return (
      <a
        class="link"
        href={href}
        target={href.startsWith("/") ? undefined : "_blank"}
        rel="noreferrer"
      >
        {label}
      </a>
    );
  });
}
