// A chat's title, its views, and one line of facts.

import { ExportButton } from "../archive/export";
import { AgentActions } from "../control/actions";
import { compact, count } from "../core/format";
import { go, here, links, param } from "../core/router";
import { store } from "../core/store";
import { ChangesButton } from "../git/lines";
import { placeName } from "../machines/names";
import { Segmented } from "../parts/filters";
import { Icon } from "../parts/icons";
import { Gauge, Glyph, Since, StateWord } from "../presence/agent";
import { Cost, isKnown } from "../usage/cost";
import { listed } from "./filters";

interface Props {
  sessionId: string;
  title: string;
  tab: string;
  agent?: Api.Agent;
  facts?: Api.Chat;
}

export const toggleFocus = () => go(here({ focus: param("focus") ? null : 1 }), { replace: true });

export function ChatHeader({ sessionId, title, tab, agent, facts }: Props) {
  const views = [
    { label: "Chat", href: listed(links.chat(sessionId)), current: !tab },
    { label: "Trace", href: listed(links.trace(sessionId)), current: tab === "trace" },
    { label: "Ledger", href: listed(links.ledger(sessionId)), current: tab === "ledger" },
  ];
  return (
    <header class="chat-head">
      <a class="icon-button to-list" href={listed("/chats")} aria-label="All chats">
        <Icon name="back" />
      </a>
      <h1 class="clip" title={title}>
        {title}
      </h1>
      <div class="line chat-actions">
        {agent && <AgentActions agent={agent} small />}
        {!tab && (
          <button
            class="button quiet"
            aria-pressed={Boolean(param("focus"))}
            title="Only prompts and final answers"
            onClick={toggleFocus}
          >
            Focus
          </button>
        )}
        <Segmented name="Views of the chat" choices={views} />
        <ChangesButton agent={agent ?? store.agent(sessionId, { fetch: true })} quiet />
        {facts && <ExportButton sessionId={facts.session_id} subagent={param("subagent")} />}
        <a class="button quiet" href={links.agent(sessionId)}>
          Details
        </a>
      </div>
      <div class="chat-facts">
        {agent && (
          <span class="line">
            <Glyph agent={agent} silent />
            <StateWord agent={agent} />
            <Since at={agent.since} />
          </span>
        )}
        <ChatFacts live={agent?.group === "finished" ? undefined : agent} facts={facts} />
      </div>
    </header>
  );
}

function ChatFacts({ live, facts }: { live?: Api.Agent; facts?: Api.Chat }) {
  const it = live ?? facts;
  if (!it) return null;
  const unread = facts ? facts.broken_lines + facts.skipped_lines : 0;
  return (
    <>
      {facts?.archived && (
        <span class="tag" title="Its agent has deleted it, and this is the hub's copy">
          archived
        </span>
      )}
      <span title={it.cwd ?? undefined}>
        {placeName(it.project ?? it.cwd)}
        {it.branch && ` · ${it.branch}`}
      </span>
      <span>{store.modelLabel(it) ?? store.labelOf(it.agent)}</span>
      <Gauge session={it} />
      {live?.task && (
        <a class="tag" href={links.task(live.task, live.project)}>
          {live.task}
        </a>
      )}
      {facts && (
        <span class="wide-only">
          {count(facts.prompts, "prompt")} · {count(facts.tool_calls, "call")}
          {facts.output_tokens != null && ` · ${compact(facts.output_tokens)} tokens out`}
        </span>
      )}
      <Cost of={live && isKnown(live) ? live : (facts ?? it)} />
      {facts?.forked_from && (
        <a class="link" href={links.chat(facts.forked_from)}>
          Forked from
        </a>
      )}
      {unread > 0 && <span class="tag warn">{count(unread, "line")} not parsed</span>}
    </>
  );
}
