// One chat: its facts, and its conversation, trace or ledger.

import { useSignal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { ArchivedFoot } from "../archive/restore";
import { Composer } from "../control/composer";
import { useRun } from "../control/run";
import { call } from "../core/api";
import { plain } from "../core/format";
import { useEvent, useLatest, useMounted } from "../core/hooks";
import { useKeys } from "../core/keys";
import { go, links, param, segments } from "../core/router";
import { store } from "../core/store";
import { Questions } from "../inbox/question";
import { Ledger } from "../ledger/ledger";
import { OutOfDate } from "../machines/marks";
import { starters } from "../parts/starters";
import { markSeen, nameOf } from "../presence/agent";
import { Trace } from "../trace/trace";
import { ChatHeader, toggleFocus } from "./chat-header";
import "./chat.css";
import { listed } from "./filters";
import { Reader } from "./reader";
import { useThrottled } from "./throttle";

const FACTS_MS = 1000;

export function Chat({ sessionId }: { sessionId: string }) {
  const tab = segments()[2] ?? "";
  const subagent = param("subagent");
  const [known, reload] = useFacts(sessionId, Boolean(tab));
  const facts = known.value;
  const run = useRun(sessionId);
  const promptsSent = useSignal(0);
  const agent = store.agent(facts?.session_id ?? sessionId, { fetch: Boolean(facts) });
  const live = agent && agent.group !== "finished" ? agent : undefined;
  const title =
    (live && nameOf(live)) || plain(facts?.title ?? "") || (agent ? nameOf(agent) : sessionId);
  useLayoutEffect(() => void (store.subject.value = title), [title]);
  useMarkedSeen(agent);
  useChatKeys(sessionId);

  function foot() {
    if (subagent)
      return (
        <p class="caption">
          <span>
            This is a subagent's transcript.{" "}
            <a class="link" href={listed(links.chat(sessionId))}>
              Show the whole chat
            </a>
          </span>
        </p>
      );
    if (facts?.archived && !live) return <ArchivedFoot chat={facts} onRestored={reload} />;
    // A chat that has just started has no transcript yet, and must already be stoppable.
    const writable = facts
      ? facts.writable
      : run.value?.state || starters().some(({ id }) => id === agent?.agent);
    if (writable || agent?.can.includes("send") || agent?.unsent_prompts)
      return (
        <Composer
          run={run}
          agent={agent}
          updatedAt={facts?.updated_at}
          onSent={() => promptsSent.value++}
        />
      );
    if (live) return live.reachable && <p class="caption">{live.cannot.send}</p>;
    const what =
      facts?.source === "snapshot" ? "a snapshot" : `a ${store.labelOf(facts?.agent)} chat`;
    return facts && <p class="caption">Read-only: the hub can't continue {what}.</p>;
  }

  return (
    <div class="chat">
      <ChatHeader {...{ sessionId, title, tab, agent, facts }} />
      {tab === "trace" ? (
        <Trace sessionId={sessionId} />
      ) : tab === "ledger" ? (
        <Ledger sessionId={sessionId} project={facts?.project ?? agent?.project ?? ""} />
      ) : (
        <Reader
          key={subagent}
          sessionId={sessionId}
          subagent={subagent}
          target={param("message")}
          searched={`${param("q")} ${param("forms")}`}
          focused={Boolean(param("focus"))}
          run={subagent ? undefined : run.value}
          promptsSent={promptsSent.value}
          facts={known}
        />
      )}
      <div class="dock">
        {agent && <Questions agent={agent} />}
        {agent && <OutOfDate agent={agent} />}
        {!tab && foot()}
      </div>
    </div>
  );
}

/**
 * The chat's facts. Each page that the reader fetches brings them too, but it fetches none while
 * it is far from the end, or while another tab is shown.
 */
function useFacts(id: string, fetchAtOnce: boolean) {
  const facts = useSignal<Api.Chat | undefined>(undefined);
  const load = () =>
    store.isUnwritten(id) ||
    call("GET /api/cognition/chat/{id}", { id, limit: 1 }).then(
      ({ session }) => (facts.value = session),
      () => {}, // the view below the header says why
    );
  const refresh = useThrottled(FACTS_MS, load);
  useMounted(() => fetchAtOnce && load());
  useEvent("resumed", refresh);
  useEvent(
    "transcript",
    (it) => store.same(it.session_id, facts.value?.session_id ?? id) && refresh(),
  );
  return [facts, load] as const;
}

function useMarkedSeen(agent: Api.Agent | undefined) {
  const latest = useLatest(agent);
  const mark = () => latest.current && markSeen(latest.current);
  useMounted(mark, [agent]);
  useMounted((signal) => document.addEventListener("visibilitychange", mark, { signal }));
}

function useChatKeys(id: string) {
  const toggle = (tab: string) => () =>
    go(listed(segments()[2] === tab ? links.chat(id) : `${links.chat(id)}/${tab}`));
  useKeys("Reader", [
    { keys: ["t"], does: "Show or leave the trace", command: true, run: toggle("trace") },
    { keys: ["d"], does: "Show or leave the ledger", command: true, run: toggle("ledger") },
    { keys: ["f"], does: "Only prompts and answers", command: true, run: toggleFocus },
    {
      keys: ["Space"],
      does: "Peek at the agent",
      run: () => (document.activeElement?.matches(".scroller") ? false : go(links.agent(id))),
    },
  ]);
}
