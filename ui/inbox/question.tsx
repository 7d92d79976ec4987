// An agent's request, with the form that answers it. Each request gets a form of its own, so
// neither a tick nor a press can carry over to the next one.

import { useLayoutEffect, useRef } from "preact/hooks";
import { call, explain } from "../core/api";
import { count, visible } from "../core/format";
import { useAction } from "../core/hooks";
import { MODIFIER, isModEnter } from "../core/keys";
import { store } from "../core/store";
import { toast } from "../core/toast";
import { enterBox } from "../core/typing";
import { atDesk, mayReply, thisDevice } from "../devices/viewer";
import { classes } from "../parts/classes";
import { FormError } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { jump } from "../presence/agent";
import { useArming } from "./arming";
import { Ask } from "./ask";
import { type Draft, NO_PICKS, changeDraft, discardDraft, draftFor, sending } from "./drafts";
import { Request } from "./request";

/** Whether the focus is in a request's form. */
export const inRequest = () => Boolean(document.activeElement?.closest(".question"));

/** The request that an agent waits on, if there is one. `linked` is the id that a link named. */
export function Questions({ agent, linked }: { agent: Api.Agent; linked?: string }) {
  const open = store.questionsOf(agent);
  const question = open.find(({ id }) => id === linked) ?? store.questionOf(agent);
  const gone = linked && store.questions.value && question?.id !== linked;
  return (
    <>
      {gone && (
        <p class="muted" role="status">
          The request that you followed a link to is no longer open.
          {question && " This is another one."}
        </p>
      )}
      {question && (
        <Question key={question.id} question={question} agent={agent} behind={open.length - 1} />
      )}
    </>
  );
}

function answersOf({ asks }: Api.Question, { picks }: Draft) {
  const entries = asks.map(({ question }, index) => {
    const { labels, text } = picks[index] ?? NO_PICKS;
    const given = [...labels, text].filter((it) => it.trim());
    if (!given.length) throw new Error(`Choose an answer to “${question}”`);
    return [question, given];
  });
  return Object.fromEntries(entries);
}

/** The reply that a button stands for. Throws where it would drop what the user typed. */
function replyOf(question: Api.Question, draft: Draft, allow: boolean): Api.Reply {
  const message = draft.note.trim() || null;
  if (allow && question.asks.length) return { allow, answers: answersOf(question, draft) };
  if (allow && message)
    throw new Error(
      "The agent reads your text only if you deny. Clear the box to go ahead, or choose Deny.",
    );
  return { allow, message };
}

interface Props {
  question: Api.Question;
  agent: Api.Agent;
  /** How many more of the same agent wait behind it. */
  behind: number;
}

function Question({ question, agent, behind }: Props) {
  const { id, kind, asks, plan, tool_name, answerable, always } = question;
  const draft = draftFor(question);
  const action = useAction();
  const buttons = useRef<HTMLDivElement>(null);
  const arming = useArming(buttons);
  useLayoutEffect(arming.accept, [JSON.stringify(draft), action.error.value]);
  const pressedAt = useRef(0);
  const ready = !action.busy.value && store.status.value === "live";

  function decide(allow: boolean, event: UIEvent, withRule = false) {
    // A click by pointer began when the button went down.
    const began = event.detail ? pressedAt.current : performance.now();
    if (!ready || !arming.stillSince(began)) return;
    const form = buttons.current?.closest("form");
    const around = form?.closest<HTMLElement>("[tabindex]");
    action.run(async () => {
      const reply = { ...replyOf(question, draftFor(question), allow), always: withRule };
      sending.value = id;
      const settled = await call("POST /api/questions/{id}", { id }, reply).catch((error) => {
        sending.value = "";
        if (!form?.isConnected) toast(explain(error), { failed: true });
        throw error;
      });
      if (document.activeElement === document.body || form?.contains(document.activeElement))
        around?.focus({ preventScroll: true });
      discardDraft(id);
      store.takeQuestion(settled);
      if (withRule) toast("Allowed, and the rule is added");
      else toast(reply.answers ? "Answered" : allow ? "Allowed" : "Denied");
    });
  }

  /** Ctrl-Enter sends the answers, or denies with the reason from whose box it comes. */
  function onKeyDown(event: KeyboardEvent) {
    const target = event.target as Element;
    if (!answerable || !isModEnter(event) || !target.matches("input, textarea")) return;
    event.preventDefault();
    if (asks.length) decide(true, event);
    else if (draft.note.trim()) decide(false, event);
  }

  function edit(changed: Partial<Draft>) {
    action.error.value = undefined;
    changeDraft(question, changed);
  }

  const button = (label: string, allow: boolean, withRule = false) => (
    <button
      class={classes("button", allow && !withRule && "primary")}
      type="button"
      data-decides
      aria-disabled={!ready || !arming.armed}
      onPointerDown={() => (pressedAt.current = performance.now())}
      onClick={(event) => decide(allow, event, withRule)}
    >
      {label}
    </button>
  );

  return (
    <div class="question-box">
      <form
        class="question"
        aria-label={asks.length ? "Question" : `Request to use ${tool_name ?? "a tool"}`}
        onSubmit={(event) => event.preventDefault()}
        onKeyDown={onKeyDown}
        onFocusIn={({ target }) => target instanceof HTMLTextAreaElement && enterBox(target)}
      >
        {asks.map((ask, index) => (
          <Ask
            ask={ask}
            disabled={!answerable || !mayReply()}
            picks={draft.picks[index] ?? NO_PICKS}
            onChange={(picks) => edit({ picks: { ...draft.picks, [index]: picks } })}
          />
        ))}
        {!asks.length && (plan || tool_name) && <Request question={question} />}
        {answerable && always && atDesk() && (
          <div class="argument rule">
            <span class="caption">“Allow always” will</span>
            <pre>{visible(always)}</pre>
          </div>
        )}
        <div class="answers line wrap" ref={buttons}>
          {!answerable ? (
            <Elsewhere question={question} agent={agent} />
          ) : !mayReply() ? (
            thisDevice() && <span class="muted">This device may only read.</span>
          ) : asks.length ? (
            [button("Answer", true), button("Decline", false)]
          ) : (
            <>
              {button(kind === "plan" ? "Approve plan" : "Allow", true)}
              {button("Deny", false)}
              {always && atDesk() && button("Allow always", true, true)}
              <textarea
                rows={1}
                aria-label="Reason for denying"
                placeholder={
                  kind === "plan" ? "If you deny, say what to change" : "If you deny, say why"
                }
                title={`${MODIFIER}+Enter denies with this reason`}
                value={draft.note}
                onInput={({ currentTarget }) => edit({ note: currentTarget.value })}
              />
            </>
          )}
          {behind > 0 && (
            <span class="caption">{count(behind, "more request")} after this one</span>
          )}
        </div>
        <FormError error={action.error.value} />
      </form>
    </div>
  );
}

/** For a request that can't be answered here. */
function Elsewhere({ question, agent }: Omit<Props, "behind">) {
  return (
    <>
      {agent.reachable && agent.terminal && atDesk() && (
        <button class="button" type="button" onClick={() => jump(agent)}>
          <Icon name="terminal" />
          Go to its terminal
        </button>
      )}
      <span class="muted">{question.why_not}</span>
    </>
  );
}
