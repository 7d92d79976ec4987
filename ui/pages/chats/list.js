// The list of chats, newest first. With a query, the matching titles and then the matching messages.

import { Resource, call, query } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { basename, count, fullDate, when } from "../../core/format.js";
import { bind, step } from "../../core/keys.js";
import { go, here, links, onRoute, param, segments } from "../../core/router.js";
import { Steady } from "../../core/steady.js";
import { store } from "../../core/store.js";
import { glyph } from "../../parts/agent.js";
import { attempt, loading, problem } from "../../parts/feedback.js";
import { filterBox, projectSelect, select } from "../../parts/filters.js";
import { icon } from "../../parts/icons.js";

const PAGE = 40;
const TITLES_IN_A_SEARCH = 5;
const REFRESH_MS = 1000;

const filters = () => ({
  q: param("q").trim() && param("q"),
  project: param("project"),
  agent: param("agent"),
});

/** An address that keeps the list's filters. @param {string} path @param {Record<string, unknown>} [more] */
export const listed = (path, more) => path + query({ ...filters(), ...more });

class ChatList extends View {
  #filters = "";
  #refresh = 0;
  /** @type {Steady<{key: string, chat: Api.Chat}>} */
  #steady = new Steady(this, ".chat-rows");
  /** @type {Resource<{filters: string, chats: Api.ChatList, hits?: Api.Hits}>} */
  #found = new Resource(() => this.#fetch(), this.update);

  start() {
    const { signal } = this;
    const soon = () => {
      this.#refresh ||= setTimeout(() => {
        this.#refresh = 0;
        if (!signal.aborted) this.#found.load();
      }, REFRESH_MS);
    };
    this.#steady.attach();
    onRoute(this.#follow, signal);
    for (const kind of /** @type {const} */ (["agents", "projects", "adapters", "indexing"]))
      store.on(kind, this.update, signal);
    store.on("indexing", soon, signal);
    store.on("transcript", () => param("q") || document.hidden || soon(), signal);
    store.on("resumed", this.#found.load, signal);
    document.addEventListener("visibilitychange", soon, { signal });
    const browsing = () => !segments()[1] || this.contains(document.activeElement);
    bind(this, "Chats", [
      { keys: ["]"], does: "Next chat", run: () => this.#open(1) },
      { keys: ["["], does: "Previous chat", run: () => this.#open(-1) },
      {
        keys: ["j", "ArrowDown"],
        does: "Next in the list",
        run: () => browsing() && step(this.findAll(".chat-row"), 1),
      },
      {
        keys: ["k", "ArrowUp"],
        does: "Previous in the list",
        run: () => browsing() && step(this.findAll(".chat-row"), -1),
      },
    ]);
    this.#follow();
  }

  #follow = () => {
    const wanted = JSON.stringify(filters());
    if (wanted !== this.#filters) this.#found.load();
    this.#filters = wanted;
    this.update();
  };

  async #fetch() {
    const { q, ...scope } = filters();
    const asked = JSON.stringify(filters());
    const [chats, hits] = await Promise.all([
      call("GET /api/cognition/chats", { q, ...scope, limit: q ? TITLES_IN_A_SEARCH : PAGE }),
      q ? call("GET /api/search", { q, ...scope, limit: PAGE }) : undefined,
    ]);
    const before = this.#found.value;
    if (before?.filters !== asked) this.#steady.reset();
    else if (before.chats.sessions.length > PAGE) {
      // The further pages that the user asked for stay below the fresh first one.
      chats.sessions = distinct([...chats.sessions, ...before.chats.sessions]);
      chats.next_cursor = before.chats.next_cursor;
    }
    return { filters: asked, chats, hits };
  }

  #more = async () => {
    const asked = this.#found.value;
    if (!asked) return;
    const cursor = (asked.hits ?? asked.chats).next_cursor;
    const params = { ...JSON.parse(asked.filters), limit: PAGE, cursor };
    const next = await call(asked.hits ? "GET /api/search" : "GET /api/cognition/chats", params);
    // The list may have been refreshed, or filtered anew, meanwhile.
    const found = this.#found.value;
    if (found?.filters !== asked.filters) return;
    if ("sessions" in next)
      found.chats = { ...next, sessions: distinct([...found.chats.sessions, ...next.sessions]) };
    else if (found.hits?.next_cursor === cursor)
      found.hits = { ...next, hits: [...found.hits.hits, ...next.hits] };
    this.update();
  };

  /** @param {number} by */
  #open(by) {
    const rows = this.findAll(".chat-row");
    const next = rows[rows.findIndex((row) => row.ariaCurrent === "true") + by];
    next?.click();
    next?.scrollIntoView({ block: "nearest" });
  }

  render() {
    const found = this.#found.value;
    const agents = (store.adapters.value ?? []).map(({ id, label }) => ({ value: id, label }));
    /** @param {{target: HTMLSelectElement}} event */
    const onchange = ({ target }) => go(here({ agent: target.value }));
    return [
      h(
        "div.list-tools",
        h(
          "div.line",
          filterBox("Search all chats"),
          h(
            "a.button",
            { href: listed("/chats/new"), "aria-label": "New chat" },
            icon("plus"),
            "New",
          ),
        ),
        h(
          "div.line",
          projectSelect({ value: param("project"), all: "All projects" }),
          select({ value: param("agent"), onchange, "aria-label": "Agent" }, [
            { value: "", label: "All agents" },
            ...agents,
          ]),
        ),
      ),
      h(
        "nav.chat-rows",
        { "aria-label": "Chats" },
        this.#found.error?.status !== 0 && problem(this.#found.error),
        found ? this.#rows(found.chats, found.hits) : !this.#found.error && loading(),
      ),
    ];
  }

  /** @param {Api.ChatList} chats @param {Api.Hits} [hits] */
  #rows(chats, hits) {
    const rows = this.#steady.arrange(
      chats.sessions.map((chat) => ({ key: chat.session_id, chat })),
    );
    const indexing = store.indexing;
    const filtered = Object.values(filters()).some(Boolean);
    return [
      rows.map(({ chat }) => chatRow(chat)),
      hits?.hits.map(hitRow),
      (hits ?? chats).next_cursor &&
        h("button.more.button.quiet", { onclick: () => attempt(this.#more()) }, "Show more"),
      h(
        "p.list-note",
        indexing
          ? `Still indexing (${indexing.done} of ${indexing.total}), so more may come.`
          : rows.length || hits?.hits.length
            ? !hits && count(chats.total, "chat")
            : filtered
              ? [
                  "Nothing matches. ",
                  h(
                    "a.link",
                    { href: here({ q: null, project: null, agent: null }) },
                    "Clear the filters",
                  ),
                ]
              : "No chats yet. Every conversation with an agent shows here, also those from your terminals.",
      ),
      Object.values(chats.problems).map((text) => h("p.list-note", text)),
    ];
  }
}
customElements.define("hub-chat-list", ChatList);

/** @param {Api.Chat[]} chats */
function distinct(chats) {
  return [...Map.groupBy(chats, (chat) => chat.session_id).values()].map(([first]) => first);
}

/** @param {number | null} at */
const stamp = (at) => at && h("time", { title: fullDate(at) }, when(at));

/** @param {Api.Chat} chat */
function chatRow(chat) {
  const agent = store.agent(chat.session_id);
  const live = agent && agent.group !== "finished";
  const open = segments()[1] ?? "";
  return h(
    "a.chat-row",
    {
      key: chat.session_id,
      href: listed(links.chat(chat.session_id)),
      "aria-current":
        !param("message") && (open === chat.sdk_uuid || store.same(open, chat.session_id)),
    },
    h("div.line", h("b.grow.clip", chat.title ?? "Untitled"), live && glyph(agent)),
    h(
      "div.line.caption",
      h(
        "span.grow.clip",
        [basename(chat.project ?? chat.cwd), store.labelOf(chat.agent)].filter(Boolean).join(" · "),
      ),
      stamp(chat.updated_at),
    ),
  );
}

/** @param {Api.Hit} hit */
function hitRow({ session_id, uuid, subagent, snippet, marks, title, project, kind, ts }) {
  const characters = [...snippet];
  const edges = [0, ...marks.flat(), characters.length];
  const parts = edges.slice(1).map((end, index) => characters.slice(edges[index], end).join(""));
  return h(
    "a.chat-row",
    {
      key: `${session_id} ${uuid}`,
      href: listed(links.chat(session_id), { message: uuid, subagent }),
      "aria-current": param("message") === uuid && segments()[1] === session_id,
    },
    h("b.clip", title ?? "Untitled"),
    h(
      "p.snippet",
      parts.map((part, index) => (index % 2 ? h("mark", part) : part)),
    ),
    h(
      "div.line.caption",
      h("span.grow.clip", [basename(project), kind].filter(Boolean).join(" · ")),
      stamp(ts),
    ),
  );
}
