// The chats and messages that match the list's filters, a page at a time.

import { call } from "../core/api";
import { Resource } from "../core/resource";
import { filters } from "./filters";

const PAGE = 40;
const CHATS_IN_A_SEARCH = 20;

interface Found {
  asked: ReturnType<typeof filters>;
  chats: Api.ChatList;
  hits?: Api.Hits;
}

const distinct = (chats: Api.Chat[]) =>
  [...Map.groupBy(chats, (chat) => chat.session_id).values()].map(([first]) => first);

const list = ({ q, project, agent }: Found["asked"], cursor?: string | null) =>
  call("GET /api/cognition/chats", { q, project, agent, limit: PAGE, cursor });

function search({ sort, chat, ...asked }: Found["asked"], cursor?: string | null) {
  return call("GET /api/search", {
    ...asked,
    in: "output",
    sort: sort === "newest" ? sort : "relevance",
    ...(chat ? { session: chat, limit: PAGE } : { group: "chat", limit: CHATS_IN_A_SEARCH }),
    cursor,
  });
}

export class FoundChats {
  readonly resource: Resource<Found> = new Resource(() => this.#fetch());

  async #fetch(): Promise<Found> {
    const asked = filters();
    const [chats, hits] = await Promise.all([list(asked), asked.q ? search(asked) : undefined]);
    const before = this.resource.value;
    if (!before || JSON.stringify(before.asked) !== JSON.stringify(asked))
      return { asked, chats, hits };
    if (before.chats.sessions.length > PAGE) {
      // The further pages that the user asked for stay below the fresh first one.
      chats.sessions = distinct([...chats.sessions, ...before.chats.sessions]);
      chats.next_cursor = before.chats.next_cursor;
    }
    return { asked: before.asked, chats, hits };
  }

  async moreChats({ asked, chats: { next_cursor: cursor } }: Found) {
    const next = await list(asked, cursor);
    // The list may have been refreshed, or filtered anew, meanwhile.
    const now = this.resource.value;
    if (now?.asked !== asked) return;
    const sessions = distinct([...now.chats.sessions, ...next.sessions]);
    this.resource.value = { ...now, chats: { ...next, sessions } };
  }

  async moreHits({ asked, hits }: Found) {
    const cursor = hits?.next_cursor;
    const next = await search(asked, cursor);
    const now = this.resource.value;
    if (now?.asked !== asked || !now.hits || now.hits.next_cursor !== cursor) return;
    this.resource.value = { ...now, hits: { ...next, hits: [...now.hits.hits, ...next.hits] } };
  }
}
