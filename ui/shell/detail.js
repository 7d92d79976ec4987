// An agent's live detail, over whichever page is open: `?session=<id>`.

import { Resource, call } from "../core/api.js";
import { View, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { bind } from "../core/keys.js";
import { go, here, leave, links } from "../core/router.js";
import { store } from "../core/store.js";
import * as part from "../parts/agent.js";
import { command, copy, facts, iconButton, loading, problem } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { modal } from "../parts/modal.js";
import { questionsOf } from "../parts/question.js";
import { markdown } from "../parts/rendered.js";
import { followTimeline } from "../parts/timeline.js";

class Detail extends View {
  sessionId = "";
  #asked = "";
  #past = new Resource(() => call("GET /api/sessions/{id}", { id: this.sessionId }), this.update);
  /** @type {ReturnType<typeof followTimeline> | undefined} */
  #timeline;

  start() {
    for (const kind of /** @type {const} */ (["agents", "questions"]))
      store.on(kind, this.update, this.signal);
    this.#timeline = followTimeline(this);
    // Looking at an unread agent changes its rank, so the walk keeps the order that it began with.
    const rows = [...document.querySelectorAll("hub-home article")].map(
      (row) => row.getAttribute("data-id") ?? "",
    );
    const order = rows.length ? rows : store.sorted().map(({ session_id }) => session_id);
    /** @param {number} by */
    const walk = (by) => () => {
      const next = order[order.indexOf(this.#agent?.session_id ?? "") + by];
      if (next) go(links.agent(next), { replace: true });
    };
    bind(this, "Detail", [
      { keys: ["j", "ArrowDown"], does: "Next agent", run: walk(1) },
      { keys: ["k", "ArrowUp"], does: "Previous agent", run: walk(-1) },
      { keys: ["Space"], does: "Close", run: this.#close },
      { keys: ["Enter"], does: "Open its chat", run: () => this.find(".sheet-foot a")?.click() },
    ]);
  }

  get #agent() {
    const past = this.#past.busy || this.#past.error ? undefined : this.#past.value;
    return store.agent(this.sessionId) ?? (past && (store.agent(past.session_id) ?? past));
  }

  #close = () => leave(here({ session: null }));

  render() {
    if (store.ready && !store.agent(this.sessionId) && this.#asked !== this.sessionId) {
      this.#asked = this.sessionId;
      this.#past.load();
    }
    const agent = this.#agent;
    if (agent) part.markSeen(agent);
    return modal(
      { kind: "drawer", label: agent ? part.nameOf(agent) : "Agent", dismiss: this.#close },
      h(
        "header.sheet-head",
        agent && part.glyph(agent, { silent: true }),
        h("h2.grow", agent ? part.nameOf(agent) : this.sessionId),
        iconButton("close", "Close", this.#close),
      ),
      h(
        "div.sheet-body",
        { tabindex: 0 },
        agent ? this.#body(agent) : problem(this.#past.error) || loading(),
      ),
      agent &&
        h(
          "footer.sheet-foot",
          agent.has_transcript && [
            h("a.button.primary", { href: links.chat(agent.session_id) }, "Open chat"),
            h("a.button", { href: links.trace(agent.session_id) }, "Trace"),
          ],
          agent.terminal &&
            h(
              "button.button",
              { onclick: () => part.jump(agent) },
              icon("terminal"),
              "Jump to terminal",
            ),
          h(
            "button.button.quiet",
            { onclick: () => copy(agent.session_id, "the id") },
            icon("copy"),
            "Copy id",
          ),
        ),
    );
  }

  /** @param {Api.Agent} agent */
  #body(agent) {
    const timeline = this.#timeline?.value;
    const live = agent.group !== "finished";
    const request = questionsOf(agent);
    return [
      // The request comes first, so that nothing which changes above it can move it.
      request,
      h(
        "section",
        { key: "state" },
        facts([
          [
            "State",
            [
              part.stateWord(agent),
              agent.waiting_for && ` for a ${agent.waiting_for}`,
              agent.since > 0 && h("span.muted", " · ", part.since(agent.since)),
            ],
          ],
          ["Why", agent.reason],
          ["Activity", live && !request && agent.activity],
        ]),
      ),
      live && agent.collisions.map(collision),
      timeline?.sessions[agent.session_id] &&
        h("section", { key: "strip" }, part.strip(agent, timeline), part.stripLegend()),
      facts([
        ["Agent", store.labelOf(agent.agent)],
        ["Model", agent.model],
        ["Context", h("span.line.wrap", part.gauge(agent), h("span.muted", part.tokens(agent)))],
        [
          "Task",
          agent.task && h("a.link", { href: links.task(agent.task, agent.project) }, agent.task),
        ],
        ["Gate", agent.gate],
        ["Role", agent.role],
        ["Chain", agent.chain.join(" → ")],
        ["Skills", agent.skills.join(", ")],
        [
          "Running",
          [
            agent.subagents && count(agent.subagents, "subagent"),
            agent.background_tasks && count(agent.background_tasks, "background task"),
          ]
            .filter(Boolean)
            .join(", "),
        ],
        ["Folder", agent.cwd],
        ["Branch", agent.branch],
        [
          "Process",
          live &&
            agent.pid && [agent.pid, agent.terminal && ` in tmux pane ${agent.terminal.pane}`],
        ],
        ["Id", h("code", agent.session_id)],
      ]),
      agent.resume_command &&
        h("section", { key: "resume" }, h("h3.caption", "Resume"), command(agent.resume_command)),
      agent.last_reply &&
        h("section", { key: "reply" }, h("h3.caption", "Last reply"), markdown(agent.last_reply)),
    ];
  }
}
customElements.define("hub-detail", Detail);

/** @param {Api.Collision} collision */
function collision({ path, session_ids }) {
  const others = session_ids.map((id, index) => {
    const other = store.agent(id);
    return [
      index > 0 && ", ",
      h("a.link", { href: links.agent(id), "data-replace": true }, other ? part.nameOf(other) : id),
    ];
  });
  return h(
    "p.notice.warn",
    icon("warning"),
    h("span", h("code", path), " also has uncommitted edits by ", others),
  );
}
