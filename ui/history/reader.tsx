// A conversation. It follows the tail for as long as the user stays at the end.

import { type Signal, useComputed, useSignal, useSignalEffect } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useEvent, useMounted } from "../core/hooks";
import { store } from "../core/store";
import { Empty, Loading, Problem } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { Messages } from "./messages";
import { Pages } from "./pages";
import { placePartialReplies } from "./partial-replies";
import { readUntil } from "./read-marks";
import "./reader.css";
import { type Reading, ReadingContext, resultsOf } from "./reading";
import { Scroller } from "./scroller";
import { Streamed } from "./streamed";
import { Viewport } from "./viewport";

interface Props {
  /** Give the reader a new `key` when this or `subagent` changes. */
  sessionId: string;
  subagent?: string;
  /** It stands inside the call that started its subagent, and scrolls with the reader around it. */
  inline?: boolean;
  /** The id of the message to show, and the words to mark in it. */
  target?: string;
  searched?: string;
  /** Only prompts and final answers. */
  focused?: boolean;
  /** The hub's run of the chat, which has text that the transcript lacks. */
  run?: Api.RunStatus;
  /** When this rises, the reader goes to the end. */
  promptsSent?: number;
  /** Takes the chat's facts, which come with each page. */
  facts?: Signal<Api.Chat | undefined>;
}

export function Reader(props: Props) {
  const { sessionId, subagent = "", inline = false, target = "", focused = false, run } = props;
  const viewport = useMemo(() => new Viewport(), []);
  const pages = useMemo(() => new Pages({ sessionId, subagent, inline }, viewport), []);
  const open = useSignal<Reading["open"]>(new Map());
  const lifecycle = useComputed(() => store.agent(sessionId)?.lifecycle).value;
  const label = useComputed(() =>
    store.labelOf(pages.latest.value?.session.agent ?? store.agent(sessionId)?.agent),
  ).value;
  const [held, messages, error] = [pages.held.value, pages.messages.value, pages.error.value];
  const [first, last, latest] = [held[0], held.at(-1), pages.latest.peek()];

  const isMine = ({ session_id }: { session_id: string }) =>
    store.same(session_id, latest?.session.session_id ?? sessionId);
  useEvent("resumed", pages.tail.load);
  useEvent(
    "transcript",
    (it) => isMine(it) && (it.subagent ?? "") === subagent && pages.tail.load(),
  );
  useEvent("agent", (it) => isMine(it) && (!last || error) && pages.tail.load());
  useEvent("ledger", (it) => isMine(it) && !subagent && pages.ledger.load());
  useSignalEffect(() => {
    if (props.facts && pages.latest.value) props.facts.value = pages.latest.value.session;
  });
  const targetIsHeld = messages.some(({ uuid }) => uuid === target);
  useLayoutEffect(() => {
    if (!targetIsHeld) pages.jump(target ? { around: target } : inline ? { from: "start" } : {});
  }, [target]);

  function toLatest() {
    if (last?.has_newer) pages.jump({});
    else viewport.follow(true);
  }
  useLayoutEffect(() => void (props.promptsSent && last && toLatest()), [props.promptsSent]);

  const reading: Reading = {
    ...{ sessionId, subagent, target, focused },
    agent: label,
    busy: lifecycle === "waiting" ? "waiting" : lifecycle === "working" ? "running" : "",
    results: useMemo(() => resultsOf(messages), [messages]),
    cwd: latest?.session.cwd ?? null,
    subagents: latest?.subagents ?? [],
    ledger: pages.ledger.value,
    firstUnread: useFirstUnread(subagent ? "" : sessionId, last && messages),
    open: open.value,
    toggle(key, isOpen) {
      open.value = new Map(open.value).set(key, isOpen);
      viewport.follow(false); // or what was clicked would slide up as it opens
    },
  };
  const partial = placePartialReplies(run?.partial_replies ?? [], held);
  const nothing = !messages.length && !partial.size && (
    <Nothing error={error} loaded={Boolean(last)} sessionId={sessionId} />
  );
  const conversation = (
    <div class="conversation">
      {first?.before && <More label="Earlier messages" onClick={pages.loadOlder} />}
      {held.map((page) => (
        <div class="page" key={page.key}>
          <Messages messages={page.messages} partial={partial} />
        </div>
      ))}
      {last?.has_newer && <More label="Later messages" onClick={pages.loadNewer} />}
      {subagent ? (
        nothing
      ) : (
        <Streamed {...{ messages, run, isMine }} hidden={last?.has_newer} fallback={nothing} />
      )}
      {messages.length > 0 && <Problem error={error?.status ? error : null} />}
    </div>
  );
  return (
    <ReadingContext.Provider value={reading}>
      {inline ? (
        <div class="reader" role="group" aria-label="Subagent" ref={viewport.ref}>
          {conversation}
        </div>
      ) : (
        <div class="reader">
          <Scroller
            {...{ viewport, pages, toLatest }}
            target={targetIsHeld ? target : ""}
            searched={props.searched ?? ""}
          >
            {conversation}
          </Scroller>
          {last && !viewport.following.value && (
            <button class="latest button" onClick={toLatest}>
              <Icon name="down" />
              Latest
            </button>
          )}
        </div>
      )}
    </ReadingContext.Provider>
  );
}

/** The id of the first message that came while the user was away. */
function useFirstUnread(sessionId: string, messages: Api.Message[] | undefined) {
  const until = useRef(useMemo(() => readUntil(sessionId), []));
  const visible = useSignal(!document.hidden);
  useMounted((signal) => {
    function changed() {
      if (document.hidden) until.current = readUntil(sessionId);
      visible.value = !document.hidden;
    }
    document.addEventListener("visibilitychange", changed, { signal });
  });
  const first = messages?.find(({ ts }) => ts && ts > until.current)?.uuid;
  // What arrives while the user looks on is not unread.
  if (visible.value && messages && !first) until.current = Infinity;
  return first;
}

const More = ({ label, onClick }: { label: string; onClick: () => unknown }) => (
  <button class="more button quiet" onClick={onClick}>
    {label}
  </button>
);

function Nothing(props: { error?: Error; loaded: boolean; sessionId: string }) {
  if (props.error)
    return (
      <Empty icon="chat" title="This chat can't be shown">
        <p>{props.error.message}</p>
      </Empty>
    );
  if (!props.loaded && store.agent(props.sessionId)?.has_transcript !== false) return <Loading />;
  return (
    <Empty icon="chat" title="No messages yet">
      <p>They appear here as soon as the agent writes them.</p>
    </Empty>
  );
}
