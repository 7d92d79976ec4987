// A chat, and a message that a search found, as rows of the list.

import { basename, fullDate, plain, when } from "../core/format";
import { links, param, segments } from "../core/router";
import { store } from "../core/store";
import { Glyph } from "../presence/agent";
import { listed } from "./filters";

// A snippet is cut anywhere, so it can't be rendered, and a mark may have lost its partner.
const MARKDOWN_MARKS = /\*\*|~~|`+|(?<=^|\s)#{1,6} |(?<=\])\([^)\s]*\)/g;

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
        parts={[basename(chat.project ?? chat.cwd), store.labelOf(chat.agent)]}
        at={chat.updated_at}
      />
    </a>
  );
}

export function HitRow({ hit }: { hit: Api.Hit }) {
  const { session_id, uuid, subagent, kind } = hit;
  const characters = [...hit.snippet];
  const edges = [0, ...hit.marks.flat(), characters.length];
  const parts = edges.slice(1).map((end, index) => characters.slice(edges[index], end).join(""));
  const unmarked = (text: string) => (kind === "reply" ? text.replace(MARKDOWN_MARKS, "") : text);
  return (
    <a
      class="chat-row"
      href={listed(links.chat(session_id), { message: uuid, subagent })}
      aria-current={param("message") === uuid && segments()[1] === session_id}
    >
      <b class="clip">{plain(hit.title ?? "") || "Untitled"}</b>
      <p class="snippet">
        {parts.map((part, index) => (index % 2 ? <mark>{part}</mark> : unmarked(part)))}
      </p>
      <Caption parts={[basename(hit.project), kind === "tool" ? "tool call" : kind]} at={hit.ts} />
    </a>
  );
}
