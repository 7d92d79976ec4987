// The box for the next prompt. It says why where there can be none.

import { useRef } from "preact/hooks";
import { call } from "../core/api";
import { useDraft } from "../core/drafts";
import { useMounted } from "../core/hooks";
import { useKeys } from "../core/keys";
import type { Resource } from "../core/resource";
import { go, links } from "../core/router";
import { store } from "../core/store";
import { attempt } from "../core/toast";
import { FormError, Problem } from "../parts/feedback";
import { Icon } from "../parts/icons";
import "./composer.css";
import { PendingPrompts } from "./pending-prompts";
import { useSending } from "./run";
import { TrustQuestion, useTrust } from "./trust";

// An agent may write its last lines this long after its run has ended.
const LAST_LINES_SECONDS = 2;

interface Props {
  run: Resource<Api.RunStatus>;
  /** When the transcript last grew. */
  updatedAt?: number | null;
  onSent: () => void;
}

export function Composer(props: Props) {
  const status = props.run.value;
  return status ? <ReplyForm {...props} status={status} /> : null;
}

function ReplyForm({ run, status, updatedAt, onSent }: Props & { status: Api.RunStatus }) {
  const { session_id: id, can_send, can_fork, why_not } = status;
  const box = useRef<HTMLTextAreaElement>(null);
  const draft = useDraft(`reply:${id}`);
  const sending = useSending();
  const open = can_send || can_fork;
  const trust = useTrust({ session: open ? id : null });
  const clearError = () => void (sending.error.value = undefined);
  useMounted(clearError, [can_send]);
  useKeys("Reader", [{ keys: ["r"], does: "Write a reply", run: () => box.current?.focus() }]);

  async function deliver(request: () => Promise<unknown>) {
    if (await sending.run(() => trust.require().then(request))) onSent();
    run.load();
  }

  function submit(event: Event) {
    event.preventDefault();
    const [prompt, fork] = [draft.value, !can_send];
    if (!prompt.trim() || !open) return;
    deliver(async () => {
      const sent = await call("POST /api/cognition/chat/{id}/send", { id }, { prompt, fork });
      if (draft.value === prompt) draft.value = "";
      if (fork) store.started.value = sent.session_id;
      if (fork && box.current) go(links.chat(sent.session_id));
    });
  }

  const sendAgain = ({ id: prompt }: Api.PendingPrompt) =>
    deliver(() =>
      call("POST /api/cognition/chat/{id}/prompts/{prompt}/send", { id, prompt: `${prompt}` }),
    );

  function edit(text: string) {
    draft.value = [draft.value, text].filter(Boolean).join("\n\n");
    box.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent) {
    // A phone's keyboard has no Shift-Enter, so there Enter makes a new line.
    const breaksLine = event.shiftKey || matchMedia("(pointer: coarse)").matches;
    if (event.key === "Enter" && !breaksLine && !event.isComposing) submit(event);
  }

  const running = status.state === "running";
  // How the hub's run ended is old news once the chat has gone on elsewhere.
  const wentOn = (updatedAt ?? 0) > (status.ended_at ?? Infinity) + LAST_LINES_SECONDS;
  const stopped = status.state === "cancelled" && !wentOn && "You stopped the last turn.";
  const hint = running ? "A prompt sent now waits for this turn to end." : why_not || stopped;
  const stop = running && (
    <button
      type="button"
      class="button"
      data-decides
      onClick={() => attempt(call("POST /api/cognition/chat/{id}/cancel", { id }))}
    >
      <Icon name="stop" />
      Stop
    </button>
  );
  return (
    <div class="reply-form">
      <PendingPrompts run={run} onSend={sendAgain} onEdit={edit} />
      {(draft.value || sending.error.value) && (
        <TrustQuestion trust={trust} onAnswer={clearError} />
      )}
      <FormError error={sending.error.value} />
      <Problem error={!sending.error.value && !wentOn ? status.error : null} />
      {open || draft.value ? (
        <form class="composer" onSubmit={submit}>
          <textarea
            ref={box}
            rows={1}
            aria-label="Reply"
            placeholder={can_send ? "Reply" : "Reply in a copy of this chat"}
            readOnly={sending.busy.value}
            value={draft.value}
            onInput={({ currentTarget }) => {
              draft.value = currentTarget.value;
              clearError();
            }}
            onKeyDown={onKeyDown}
          />
          <div class="line">
            <span class="grow caption">{running && !can_send ? why_not : hint}</span>
            {stop}
            <button class="button primary" aria-disabled={sending.busy.value || !open}>
              <Icon name="send" />
              {can_send || !open ? "Send" : "Fork and send"}
            </button>
          </div>
        </form>
      ) : (
        <p class="caption">
          {why_not} {stop}
        </p>
      )}
    </div>
  );
}
