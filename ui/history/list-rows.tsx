// A chat, and what a search found in one, as rows of the list.

import { fullDate, plain, when } from "../core/format";
import { here, links, param, segments } from "../core/router";
import { store } from "../core/store";
import { placeName } from "../machines/names";
import { Glyph } from "../presence/agent";
import { listed } from "./filters";

// A snippet is cut anywhere, so it can't be rendered, and a mark may have lost its partner.
const MARKDOWN_MARKS = /\*\*|~~|`+|(?<=^|\s)#{1,6} |(?<=\])\([^)\s]*\)/g;
const KIND_NAMES: Record<string, string> = { tool: "tool call", output: "tool output" };

function Caption({ parts, at }: { parts: unknown[]; at: number | null }) {
  return (
    <div class="line caption">
      <span class="grow clip">{parts.filter(Boolean).join(" · ")}</span>
      {at && <time title={fullDate(at)}>{when(at)}</time>}
    </div>
  );
}

export function ChatRow({ chat }: { chat: Api.Chat }) {
  const agent = store.agent(chat.session_id);
  const open = segments()[1] ?? "";
  const isOpen = open === chat.sdk_uuid || store.same(open, chat.session_id);
  return (
    <a
      class="chat-row"
      href={listed(links.chat(chat.session_id))}
      aria-current={isOpen && !param("message")}
    >
      <div class="line">
        <b class="grow clip">{plain(chat.title ?? "") || "Untitled"}</b>
        {agent && agent.group !== "finished" && <Glyph agent={agent} />}
      </div>
      <Caption
        parts={[
          placeName(chat.project ?? chat.cwd),
          store.labelOf(chat.agent),
          chat.archived && "archived",
        ]}
        at={chat.updated_at}
      />
    </a>
  );
}

/** The hits of one chat, under its title. The title leads to the best of them. */
export function HitGroup({ hits }: { hits: Api.Hit[] }) {
  const [first] = hits;
  const title = hits.find((hit) => hit.kind === "title" && !/^…|…$/.test(hit.snippet));
  const texts = [...new Map(hits.map((hit) => [keyOf(hit), hit])).values()].filter(
    (hit) => hit.kind !== "title",
  );
  const more = (first.chat_hits ?? 0) - texts.length;
  const name = plain(first.title ?? "") || "Untitled";
  return (
    <div class="hit-group" role="group" aria-label={name}>
      <a
        class={texts.length ? "hit-chat" : "hit-chat chat-row"}
        href={hrefOf(texts[0] ?? first)}
        aria-current={!texts.length && segments()[1] === first.session_id}
      >
        <b class="clip">{title ? <Marked hit={title} /> : name}</b>
        <Caption
          parts={[
            placeName(first.project),
            store.labelOf(first.agent),
            first.archived && "archived",
          ]}
          at={texts.length ? null : first.ts}
        />
      </a>
      {texts.map((hit) => (
        <HitRow key={keyOf(hit)} hit={hit} />
      ))}
      {more > 0 && (
        <a class="link hit-more" href={here({ chat: first.session_id })}>
          {more.toLocaleString()} more in this chat
        </a>
      )}
    </div>
  );
}

const keyOf = (hit: Api.Hit) => `${hit.subagent} ${hit.uuid} ${hit.kind === "output"}`;

const hrefOf = (hit: Api.Hit) =>
  listed(links.chat(hit.session_id), {
    message: hit.uuid,
    subagent: hit.subagent,
    forms: formsOf(hit),
  });

/** The words that matched in another form than was typed, which the chat must mark too. */
function formsOf({ snippet, marks }: Api.Hit) {
  const [characters, typed] = [
    [...snippet],
    param("q")
      .toLowerCase()
      .split(/[\s"]+/),
  ];
  const words = marks.map(([start, end]) => characters.slice(start, end).join("").toLowerCase());
  return [...new Set(words)].filter((it) => /^\p{L}+$/u.test(it) && !typed.includes(it)).join(" ");
}

function HitRow({ hit }: { hit: Api.Hit }) {
  return (
    <a
      class="chat-row hit"
      href={hrefOf(hit)}
      aria-current={param("message") === hit.uuid && segments()[1] === hit.session_id}
    >
      <p class="snippet">
        <Marked hit={hit} />
      </p>
      <Caption parts={[KIND_NAMES[hit.kind] ?? hit.kind, hit.subagent && "subagent"]} at={hit.ts} />
    </a>
  );
}

function Marked({ hit: { snippet, marks, kind } }: { hit: Api.Hit }) {
  const characters = [...snippet];
  const edges = [0, ...marks.flat(), characters.length];
  const parts = edges.slice(1).map((end, index) => characters.slice(edges[index], end).join(""));
  const isMarkdown = kind === "reply" || kind === "title";
  const unmarked = (text: string) => (isMarkdown ? text.replace(MARKDOWN_MARKS, "") : text);
  return <>{parts.map((part, index) => (index % 2 ? <mark>{part}</mark> : unmarked(part)))}</>;
}
