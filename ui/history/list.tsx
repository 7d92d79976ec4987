// The list of chats, newest first. With a query, the hits by chat, and then other matching titles.

import { useMemo, useRef } from "preact/hooks";
import { count } from "../core/format";
import { useEvent, useFocusKept, useMounted } from "../core/hooks";
import { findAll, step, useKeys } from "../core/keys";
import { go, here, param, segments } from "../core/router";
import { useSteady } from "../core/steady";
import { store } from "../core/store";
import { attempt } from "../core/toast";
import { atDesk } from "../devices/viewer";
import { Missing } from "../machines/marks";
import { Loading, Problem } from "../parts/feedback";
import { FilterBox, ProjectSelect, Select } from "../parts/filters";
import { Icon } from "../parts/icons";
import { filters, listed, SEARCH_FILTERS } from "./filters";
import { FoundChats } from "./found";
import { ChatRow, HitGroup } from "./list-rows";
import "./list.css";
import { SearchTools } from "./search-tools";
import { useThrottled } from "./throttle";

const REFRESH_MS = 1000;
const NARROWING = SEARCH_FILTERS.filter((name) => name !== "sort");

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
  useEvent("machine", refresh);
  useEvent("transcript", () => param("q") || document.hidden || refresh());
  useListKeys(() => root.current);
  useFocusKept();

  const steady = useSteady<{ key: string; chat: Api.Chat }>(".chat-rows");
  useMemo(() => steady.reset(), [found?.asked]);
  const groups = Map.groupBy(found?.hits?.hits ?? [], (hit) => hit.session_id);
  // A title may hold the text inside a word, where a search does not look.
  const listsTitles =
    found && !found.hits?.next_cursor && NARROWING.every((name) => !found.asked[name]);
  const rows = steady.arrange(
    (listsTitles ? found.chats.sessions : [])
      .filter((chat) => !groups.has(chat.session_id))
      .map((chat) => ({ key: chat.session_id, chat })),
  );
  useRefreshWhileIndexing(found?.hits, refresh);
  return (
    <div class="chat-list" ref={root} {...steady.handlers}>
      <ListTools />
      <nav class="chat-rows" aria-label="Chats">
        <Problem error={error?.status ? error : null} />
        {!found && !error && <Loading />}
        <Missing missing={(found?.hits ?? found?.chats)?.missing} />
        {found?.asked.chat && (
          <a class="link hit-more" href={here({ chat: null })}>
            Back to all chats
          </a>
        )}
        {[...groups].map(([key, hits]) => (
          <HitGroup key={key} hits={hits} />
        ))}
        {found?.hits?.next_cursor && (
          <button class="more button quiet" onClick={() => attempt(source.moreHits(found))}>
            Show more
          </button>
        )}
        {rows.map(({ key, chat }) => (
          <ChatRow key={key} chat={chat} />
        ))}
        {listsTitles && found.chats.next_cursor && (
          <button class="more button quiet" onClick={() => attempt(source.moreChats(found))}>
            {found.hits ? "Show more titles" : "Show more"}
          </button>
        )}
        {found && (
          <Summary chats={found.chats} hits={found.hits} empty={!rows.length && !groups.size} />
        )}
      </nav>
    </div>
  );
}

/** Tool output is indexed last, and only a search's own answer tells how far that has come. */
function useRefreshWhileIndexing(hits: Api.Hits | undefined, refresh: () => unknown) {
  useMounted(
    (signal) => {
      if (!hits || hits.indexing.done === hits.indexing.total) return;
      const timer = setTimeout(refresh, REFRESH_MS);
      signal.addEventListener("abort", () => clearTimeout(timer));
    },
    [hits],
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
      {filters().q && <SearchTools />}
    </div>
  );
}

function Summary(props: { chats: Api.ChatList; hits?: Api.Hits; empty: boolean }) {
  const { chats, hits, empty } = props;
  function note() {
    const indexing = hits?.indexing ?? store.indexing.value;
    if (indexing && indexing.done < indexing.total)
      return `Still indexing (${indexing.done} of ${indexing.total}), so more may come.`;
    if (!empty) return !hits && count(chats.total, "chat");
    if (!Object.values(filters()).some(Boolean))
      return "No chats yet. Every conversation with an agent shows here, also those from your terminals.";
    return (
      <>
        Nothing matches.{" "}
        <a
          class="link"
          href={here(Object.fromEntries(Object.keys(filters()).map((it) => [it, null])))}
        >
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
