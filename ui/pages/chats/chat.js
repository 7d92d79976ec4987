// One chat: its facts, and its conversation, trace or ledger.

import { call } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { basename, compact, count } from "../../core/format.js";
import { bind } from "../../core/keys.js";
import { go, here, links, onRoute, param, segments } from "../../core/router.js";
import { store } from "../../core/store.js";
import { gauge, glyph, markSeen, nameOf, since, stateWord } from "../../parts/agent.js";
import { segmented } from "../../parts/filters.js";
import { icon } from "../../parts/icons.js";
import { questionsOf } from "../../parts/question.js";
import { starters } from "../../parts/starters.js";
import "./composer.js";
import "./ledger.js";
import { listed } from "./list.js";
import "./reader.js";
import "./trace.js";

class Chat extends View {
  sessionId = "";
  /** @type {Api.Chat | undefined} */
  #facts;

  start() {
    const { signal, sessionId: id } = this;
    onRoute(this.update, signal);
    for (const kind of /** @type {const} */ (["agents", "questions", "adapters"]))
      store.on(kind, this.update, signal);
    document.addEventListener("visibilitychange", this.update, { signal });
    this.addEventListener("chat-facts", (event) =>
      this.#learn(/** @type {CustomEvent} */ (event).detail),
    );
    const reader = () =>
      /** @type {import("./reader.js").Reader | null} */ (this.find("hub-reader"));
    this.addEventListener("run-status", (event) =>
      reader()?.resume(/** @type {CustomEvent} */ (event).detail),
    );
    this.addEventListener("prompt-sent", () => reader()?.toLatest());
    // The reader reports the facts; the other tabs have no reader.
    if (segments()[2] && store.agent(id)?.has_transcript !== false) {
      call("GET /api/cognition/chat/{id}", { id, limit: 1 }).then(
        ({ session }) => this.#learn(session),
        () => {},
      );
    }
    const toggle = (/** @type {string} */ tab) => () =>
      go(listed(segments()[2] === tab ? links.chat(id) : `${links.chat(id)}/${tab}`));
    bind(this, "Reader", [
      { keys: ["t"], does: "Show or leave the trace", command: true, run: toggle("trace") },
      { keys: ["d"], does: "Show or leave the ledger", command: true, run: toggle("ledger") },
      { keys: ["f"], does: "Only prompts and answers", command: true, run: this.#toggleFocus },
      {
        keys: ["Space"],
        does: "Peek at the agent",
        run: () => (document.activeElement?.matches(".scroller") ? false : go(links.agent(id))),
      },
    ]);
  }

  /** @param {Api.Chat} facts */
  #learn(facts) {
    this.#facts = facts;
    this.update();
  }

  #toggleFocus = () => go(here({ focus: param("focus") ? null : 1 }), { replace: true });

  render() {
    const { sessionId } = this;
    const [agent, facts, tab = ""] = [
      store.agent(this.#facts?.session_id ?? sessionId),
      this.#facts,
      segments()[2],
    ];
    const live = agent && agent.group !== "finished" ? agent : undefined;
    const title = (live && nameOf(live)) || facts?.title || (agent ? nameOf(agent) : sessionId);
    if (agent) markSeen(agent);
    store.setSubject(title);
    const tabs = [
      { label: "Chat", href: links.chat(sessionId), current: !tab },
      { label: "Trace", href: links.trace(sessionId), current: tab === "trace" },
      { label: "Ledger", href: links.ledger(sessionId), current: tab === "ledger" },
    ];
    const reader = {
      sessionId,
      target: param("message"),
      subagent: param("subagent"),
      focused: Boolean(param("focus")),
    };
    return [
      h(
        "header.chat-head",
        h(
          "a.icon-button.to-list",
          { href: listed("/chats"), "aria-label": "All chats" },
          icon("back"),
        ),
        h("h1.clip", { title }, title),
        h(
          "div.line.chat-actions",
          !tab &&
            h(
              "button.button.quiet",
              {
                "aria-pressed": reader.focused,
                title: "Only prompts and final answers",
                onclick: this.#toggleFocus,
              },
              "Focus",
            ),
          segmented(
            "Views of the chat",
            tabs.map((it) => ({ ...it, href: listed(it.href) })),
          ),
          h("a.button.quiet", { href: links.agent(sessionId) }, "Details"),
        ),
        h(
          "div.chat-facts",
          agent &&
            h("span.line", glyph(agent, { silent: true }), stateWord(agent), since(agent.since)),
          this.#meta(live),
        ),
      ),
      tab === "trace"
        ? h("hub-trace", { props: { sessionId } })
        : tab === "ledger"
          ? h("hub-ledger", {
              props: { sessionId, project: facts?.project ?? agent?.project ?? "" },
            })
          : h("hub-reader", { key: reader.subagent, props: reader }),
      h("div.dock", agent && questionsOf(agent), !tab && this.#foot()),
    ];
  }

  #foot() {
    const [{ sessionId }, facts] = [this, this.#facts];
    if (param("subagent")) {
      return h(
        "p.caption",
        h(
          "span",
          "This is a subagent's transcript. ",
          h("a.link", { href: listed(links.chat(sessionId)) }, "Show the whole chat"),
        ),
      );
    }
    // A chat that has just started has no transcript yet, and must already be stoppable.
    if (
      facts ? facts.writable : starters().some(({ id }) => id === store.agent(sessionId)?.agent)
    ) {
      return h("hub-composer", { props: { sessionId } });
    }
    const what =
      facts?.source === "snapshot" ? "a snapshot" : `a ${store.labelOf(facts?.agent)} chat`;
    return facts && h("p.caption", `Read-only: the hub can't continue ${what}.`);
  }

  /** @param {Api.Agent | undefined} live */
  #meta(live) {
    const facts = this.#facts;
    const it = live ?? facts;
    if (!it) return null;
    const unread = facts ? facts.broken_lines + facts.skipped_lines : 0;
    return [
      h("span", { title: it.cwd }, basename(it.project ?? it.cwd), it.branch && ` · ${it.branch}`),
      h("span", store.modelLabel(it) ?? store.labelOf(it.agent)),
      gauge(it),
      live?.task && h("a.tag", { href: links.task(live.task, live.project) }, live.task),
      facts &&
        h(
          "span.wide-only",
          `${count(facts.prompts, "prompt")} · ${count(facts.tool_calls, "call")}`,
          facts.output_tokens != null && ` · ${compact(facts.output_tokens)} tokens out`,
        ),
      facts?.cost_usd != null && h("span", `$${facts.cost_usd.toFixed(2)}`),
      facts?.forked_from && h("a.link", { href: links.chat(facts.forked_from) }, "Forked from"),
      unread > 0 && h("span.tag.warn", `${count(unread, "line")} not parsed`),
    ];
  }
}
customElements.define("hub-chat", Chat);
