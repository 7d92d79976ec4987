// The list of chats, newest first. With a query, the matching titles and then the matching messages.

import { useMemo, useRef } from "preact/hooks";
import { count } from "../core/format";
import { useEvent, useFocusKept, useMounted } from "../core/hooks";
import { findAll, step, useKeys } from "../core/keys";
import { go, here, param, segments } from "../core/router";
import { useSteady } from "../core/steady";
import { store } from "../core/store";
import { attempt } from "../core/toast";
import { atDesk } from "../devices/viewer";
import { Loading, Problem } from "../parts/feedback";
import { FilterBox, ProjectSelect, Select } from "../parts/filters";
import { Icon } from "../parts/icons";
import { filters, listed } from "./filters";
import { FoundChats } from "./found";
import { ChatRow, HitRow } from "./list-rows";
import "./list.css";
import { useThrottled } from "./throttle";

const REFRESH_MS = 1000;

export function ChatList() {
  const root = useRef<HTMLDivElement>(null);
  const source = useMemo(() => new FoundChats(), []);
  const { value: found, error, load } = source.resource;
  const refresh = useThrottled(REFRESH_MS, load);
  const indexing = store.indexing.value;
  useMounted(load, [JSON.stringify(filters())]);
  useMounted(() => found && refresh(), [indexing?.done]);
  useMounted((signal) => document.addEventListener("visibilitychange", refresh, { signal }));
  useEvent("resumed", load);
  useEvent("transcript", () => param("q") || document.hidden || refresh());
  useListKeys(() => root.current);
  useFocusKept();

  const steady = useSteady<{ key: string; chat: Api.Chat }>(".chat-rows");
  useMemo(() => steady.reset(), [found?.asked]);
  const rows = steady.arrange(
    found?.chats.sessions.map((chat) => ({ key: chat.session_id, chat })) ?? [],
  );
  return (
    <div class="chat-list" ref={root} {...steady.handlers}>
      <ListTools />
      <nav class="chat-rows" aria-label="Chats">
        <Problem error={error?.status ? error : null} />
        {!found && !error && <Loading />}
        {rows.map(({ key, chat }) => (
          <ChatRow key={key} chat={chat} />
        ))}
        {found?.chats.next_cursor && (
          <button class="more button quiet" onClick={() => attempt(source.moreChats(found))}>
            {found.hits ? `Show more titles (${found.chats.total - rows.length})` : "Show more"}
          </button>
        )}
        {found?.hits?.hits.map((hit) => (
          <HitRow key={`${hit.session_id} ${hit.uuid}`} hit={hit} />
        ))}
        {found?.hits?.next_cursor && (
          <button class="more button quiet" onClick={() => attempt(source.moreHits(found))}>
            Show more messages
          </button>
        )}
        {found && <Summary chats={found.chats} hits={found.hits} />}
      </nav>
    </div>
  );
}

function useListKeys(root: () => HTMLElement | null) {
  const rows = () => findAll(root(), ".chat-row");
  const move = (by: number) => () =>
    (!segments()[1] || root()?.contains(document.activeElement)) && step(rows(), by);
  const open = (by: number) => () => {
    const next = rows()[rows().findIndex((row) => row.ariaCurrent === "true") + by];
    next?.click();
    next?.scrollIntoView({ block: "nearest" });
  };
  useKeys("Chats", [
    { keys: ["]"], does: "Next chat", run: open(1) },
    { keys: ["["], does: "Previous chat", run: open(-1) },
    { keys: ["j", "ArrowDown"], does: "Next in the list", run: move(1) },
    { keys: ["k", "ArrowUp"], does: "Previous in the list", run: move(-1) },
  ]);
}

function ListTools() {
  const agents = (store.adapters.value ?? []).map(({ id, label }) => ({ value: id, label }));
  return (
    <div class="list-tools" role="search">
      <div class="line">
        <FilterBox label="Search all chats" />
        {atDesk() && (
          <a class="button" href={listed("/chats/new")} aria-label="New chat">
            <Icon name="plus" />
            New
          </a>
        )}
      </div>
      <div class="line">
        <ProjectSelect value={param("project")} all="All projects" />
        <Select
          aria-label="Agent"
          value={param("agent")}
          options={[{ value: "", label: "All agents" }, ...agents]}
          onChange={(agent) => go(here({ agent }))}
        />
      </div>
    </div>
  );
}

function Summary({ chats, hits }: { chats: Api.ChatList; hits?: Api.Hits }) {
  function note() {
    const indexing = store.indexing.value;
    if (indexing)
      return `Still indexing (${indexing.done} of ${indexing.total}), so more may come.`;
    if (chats.sessions.length || hits?.hits.length) return !hits && count(chats.total, "chat");
    if (!Object.values(filters()).some(Boolean))
      return "No chats yet. Every conversation with an agent shows here, also those from your terminals.";
    return (
      <>
        Nothing matches.{" "}
        <a class="link" href={here({ q: null, project: null, agent: null })}>
          Clear the filters
        </a>
      </>
    );
  }
  return (
    <>
      <p class="list-note">{note()}</p>
      {Object.values(chats.problems).map((text) => (
        <p class="list-note">{text}</p>
      ))}
    </>
  );
}
