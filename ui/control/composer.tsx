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
import { atDesk, mayReply } from "../devices/viewer";
import { FormError, Problem } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { wantsReply } from "./actions";
import "./composer.css";
import { PendingPrompts } from "./pending-prompts";
import { useSending } from "./run";
import { TrustQuestion, useTrust } from "./trust";

// An agent may write its last lines this long after its run has ended.
const LAST_LINES_SECONDS = 2;

/** Where a prompt goes: into a run of the hub's, the terminal, the agent's inbox, or a copy. */
type Way = "run" | "terminal" | "peer" | "fork";

const WORDS: Record<Way, { placeholder: string; button: string }> = {
  run: { placeholder: "Reply", button: "Send" },
  terminal: { placeholder: "Reply in its terminal", button: "Send" },
  peer: { placeholder: "Message it as another agent would", button: "Send as a peer" },
  fork: { placeholder: "Reply in a copy of this chat", button: "Fork and send" },
};
const AS_PEER =
  "It does not run in tmux, so it takes this as another agent's message, and not as yours.";

function wayOf({ can_send, can_fork }: Api.RunStatus, agent?: Api.Agent): Way | undefined {
  if (agent?.reachable === false) return undefined;
  if (can_send) return "run";
  if (agent?.group !== "finished" && agent?.can.includes("send")) return "terminal";
  if (agent?.takes_peer_messages) return "peer";
  return can_fork && atDesk() ? "fork" : undefined;
}

function terminalHint({ lifecycle }: Api.Agent) {
  if (lifecycle === "waiting") return "A prompt sent now waits until the dialog is answered.";
  return lifecycle === "working" && "A prompt sent now waits for this turn to end.";
}

interface Props {
  run: Resource<Api.RunStatus>;
  agent?: Api.Agent;
  /** When the transcript last grew. */
  updatedAt?: number | null;
  onSent?: () => void;
}

export function Composer(props: Props) {
  const status = props.run.value;
  return status && mayReply() ? <ReplyForm {...props} status={status} /> : null;
}

function ReplyForm({ run, agent, status, updatedAt, onSent }: Props & { status: Api.RunStatus }) {
  const { session_id: id, can_send, can_fork, why_not } = status;
  const box = useRef<HTMLTextAreaElement>(null);
  const forking = useRef(false);
  const draft = useDraft(`reply:${id}`);
  const sending = useSending();
  const running = status.state === "running";
  // A run of the hub's that refuses a prompt is no terminal.
  const way = wayOf(status, running ? undefined : agent);
  const open = way !== undefined;
  const commandLike =
    atDesk() && /^\s*[/!]/.test(draft.value) && (way === "run" || way === "terminal");
  const trust = useTrust({ session: atDesk() && (can_send || can_fork) ? id : null });
  // Trust is about what runs in the hub's own chats, so a terminal needs none.
  const needsTrust = (to?: Way) => to === "run" || to === "fork";
  const clearError = () => void (sending.error.value = undefined);
  useMounted(clearError, [can_send]);
  useMounted(() => {
    if (wantsReply.value === id) box.current?.focus();
    wantsReply.value = undefined;
  });
  useKeys("Reader", [
    { keys: ["r"], does: "Write a reply", opensForm: true, run: () => box.current?.focus() },
  ]);

  async function deliver(to: Way | undefined, request: () => Promise<unknown>) {
    const trusted = () => (needsTrust(to) ? trust.require() : Promise.resolve());
    if (await sending.run(() => trusted().then(request))) onSent?.();
    run.load();
  }

  function submit(event: Event, to = way, command = false) {
    event.preventDefault();
    const [prompt, fork] = [draft.value, to === "fork"];
    if (!prompt.trim() || !to) return;
    forking.current = fork;
    // The chat's own route answers sooner, but leaves it to the agent what a leading slash means.
    const asChat = fork || (atDesk() && to === "run" && (command || !commandLike));
    const body = { text: prompt, command, as_peer: to === "peer" };
    deliver(to, async () => {
      const sent = await (asChat
        ? call("POST /api/cognition/chat/{id}/send", { id }, { prompt, fork })
        : call("POST /api/sessions/{id}/send", { id }, body));
      if (draft.value === prompt) draft.value = "";
      if (fork) store.started.value = sent.session_id;
      if (fork && box.current) go(links.chat(sent.session_id));
    });
  }

  const sendAgain = ({ id: prompt }: Api.PendingPrompt) =>
    deliver(way, () =>
      call("POST /api/sessions/{id}/prompts/{prompt}/send", { id, prompt: `${prompt}` }),
    );

  function edit(text: string) {
    draft.value = [draft.value, text].filter(Boolean).join("\n\n");
    box.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent) {
    // A phone's keyboard has no Shift-Enter, so there Enter makes a new line.
    const breaksLine = event.shiftKey || matchMedia("(pointer: coarse)").matches;
    if (event.key !== "Enter" || breaksLine || event.isComposing) return;
    event.preventDefault();
    box.current?.form?.requestSubmit();
  }

  // How the hub's run ended is old news once the chat has gone on elsewhere.
  const wentOn = (updatedAt ?? 0) > (status.ended_at ?? Infinity) + LAST_LINES_SECONDS;
  const stopped = status.state === "cancelled" && !wentOn && "You stopped the last turn.";
  const whyNot = (agent?.group !== "finished" && agent?.cannot.send) || why_not;
  function hint() {
    if (way === "terminal") return agent && terminalHint(agent);
    if (way === "peer") return AS_PEER;
    if (way !== "run") return why_not;
    return running ? "A prompt sent now waits for this turn to end." : stopped;
  }
  const stop = running && atDesk() && (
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
      <PendingPrompts run={run} canSend={open && way !== "fork"} onSend={sendAgain} onEdit={edit} />
      {((draft.value && needsTrust(way)) ||
        (sending.error.value && (needsTrust(way) || forking.current))) && (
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
            placeholder={WORDS[way ?? "run"].placeholder}
            readOnly={sending.busy.value}
            value={draft.value}
            onInput={({ currentTarget }) => {
              draft.value = currentTarget.value;
              clearError();
            }}
            onKeyDown={onKeyDown}
          />
          <div class="line">
            <span class="grow caption">{hint()}</span>
            {stop}
            {commandLike && (
              <button
                type="button"
                class="button"
                data-decides
                onClick={(event) => submit(event, way, true)}
              >
                Run as a command
              </button>
            )}
            {can_fork && atDesk() && (way === "terminal" || way === "peer") && (
              <button
                type="button"
                class="button quiet"
                data-decides
                onClick={(event) => submit(event, "fork")}
              >
                {WORDS.fork.button}
              </button>
            )}
            <button class="button primary" aria-disabled={sending.busy.value || !open}>
              <Icon name="send" />
              {WORDS[way ?? "run"].button}
            </button>
          </div>
        </form>
      ) : (
        <p class="caption">
          {whyNot} {stop}
        </p>
      )}
    </div>
  );
}
