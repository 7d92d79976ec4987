// Home: every agent on one line, those who need you first and with their question open.

import { View, h } from "../core/dom.js";
import { basename, count, matches, words } from "../core/format.js";
import { bind, step } from "../core/keys.js";
import { go, here, links, onRoute, param } from "../core/router.js";
import { Steady } from "../core/steady.js";
import { store } from "../core/store.js";
import * as part from "../parts/agent.js";
import { command, empty, loading } from "../parts/feedback.js";
import { filterBox, paused, segmented } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { Question, questionsOf } from "../parts/question.js";
import { followTimeline } from "../parts/timeline.js";

/** @type {Api.Group[]} */
const GROUPS = ["needs_you", "working", "idle", "finished"];

/** A heading or a row. @typedef {{key: string, agent?: Api.Agent, label?: string, size?: number}} Entry */

export class Home extends View {
  /** @type {Steady<Entry>} */
  #steady = new Steady(this, ".row, .group");
  /** @type {ReturnType<typeof followTimeline> | undefined} */
  #timeline;
  /** The request that each row shows. @type {Map<string, string | undefined>} */
  #asked = new Map();
  /** How many entries there were when the list was last in its true order. */
  #settled = 0;
  #complete = false;

  start() {
    const { signal } = this;
    this.#steady.attach();
    this.#timeline = followTimeline(this);
    let view = this.#view;
    onRoute(() => {
      if (view !== this.#view) this.#steady.reset();
      view = this.#view;
      this.update();
    }, signal);
    for (const kind of /** @type {const} */ (["agents", "questions", "status"]))
      store.on(kind, this.update, signal);
    /** @param {(agent: Api.Agent) => unknown} action */
    const onFocused = (action) => () => {
      const agent = store.agent(this.#focusedRow?.dataset.id ?? "");
      return agent ? action(agent) : false;
    };
    const inForm = () => Boolean(document.activeElement?.closest("hub-question"));
    bind(this, "Home", [
      {
        keys: ["j", "ArrowDown"],
        does: "Next agent",
        run: (event) => !(inForm() && event?.key !== "j") && step(this.findAll(".row"), 1),
      },
      {
        keys: ["k", "ArrowUp"],
        does: "Previous agent",
        run: (event) => !(inForm() && event?.key !== "k") && step(this.findAll(".row"), -1),
      },
      {
        keys: ["Enter"],
        does: "Open its chat",
        run: onFocused((agent) => !inForm() && go(addressOf(agent))),
      },
      {
        keys: ["Space"],
        does: "Peek at its detail",
        run: onFocused((agent) => !inForm() && go(links.agent(agent.session_id))),
      },
      {
        keys: ["a"],
        does: "Go to its answer form",
        run: () =>
          /** @type {HTMLElement | null | undefined} */ (
            this.#focusedRow?.querySelector("form :is(input, button)")
          )?.focus(),
      },
      {
        keys: ["t"],
        does: "Jump to its terminal",
        run: onFocused((agent) => Boolean(agent.terminal) && part.jump(agent)),
      },
      { keys: ["y"], does: "Copy its resume command", run: onFocused(part.copyResume) },
      {
        keys: ["p"],
        does: "Group by project, or by state",
        command: true,
        run: () => go(here({ by: param("by") ? null : "project" })),
      },
    ]);
  }

  /** Show the true order, with every request. */
  settle() {
    this.#steady.reset();
    this.draw();
  }

  get #view() {
    return ["q", "by", "finished"].map(param).join("\n");
  }

  get #focusedRow() {
    return /** @type {HTMLElement | null | undefined} */ (document.activeElement?.closest(".row"));
  }

  /** @param {Api.Agent[]} agents @returns {Entry[]} */
  #entries(agents) {
    const wanted = param("q");
    const shown = agents.filter((it) =>
      matches(wanted, [
        part.nameOf(it),
        it.project,
        it.branch,
        it.model,
        it.agent,
        it.task,
        it.lifecycle,
        part.sentence(it),
      ]),
    );
    const byProject = param("by") === "project";
    const groups = Map.groupBy(shown, (it) =>
      byProject && it.group !== "finished" ? (it.project ?? "") : it.group,
    );
    return [...groups].flatMap(([name, members]) => {
      const label = byProject && name !== "finished" ? basename(name) || "No project" : words(name);
      const rows =
        name !== "finished"
          ? members
          : param("finished") || wanted
            ? members.toSorted((a, b) => b.since - a.since)
            : [];
      return [
        { key: `group ${name}`, label, size: members.length },
        ...rows.map((agent) => ({ key: agent.session_id, agent })),
      ];
    });
  }

  /** While the list is held, newcomers gather under a heading of their own. @param {Entry[]} wanted */
  #arrange(wanted) {
    // The questions come just after the agents, and belong to the first picture.
    if (!this.#complete) this.#steady.reset();
    this.#complete = Boolean(store.questions.value ?? store.questions.error);
    const entries = this.#steady.arrange(wanted, (old, current) =>
      old.label ? old : (current ?? { key: old.key, agent: store.agent(old.key) }),
    );
    if (!this.#steady.behind) this.#settled = entries.length;
    const newcomers = entries.slice(this.#settled).filter(({ label }) => !label);
    const heading = { key: "group new", label: "Just in", size: newcomers.length };
    return [
      ...entries.slice(0, this.#settled),
      ...(newcomers.length ? [heading, ...newcomers] : []),
    ];
  }

  draw() {
    const forms = [...this.querySelectorAll("hub-question")].map((form) => ({
      form,
      top: form.getBoundingClientRect().top,
    }));
    super.draw();
    for (const { form, top } of forms) {
      if (form instanceof Question && Math.abs(form.getBoundingClientRect().top - top) > 2)
        form.disarm();
    }
  }

  render() {
    if (!store.ready) return store.status === "connecting" && loading();
    const agents = store.sorted();
    const entries = this.#arrange(this.#entries(agents));
    const byProject = param("by") === "project";
    const tally = GROUPS.slice(0, -1).map((group) => {
      const size = agents.filter((agent) => agent.group === group).length;
      return h(
        "span",
        { class: `${group} ${size ? "some" : ""}` },
        h("b", size),
        " ",
        group === "needs_you" && size !== 1 ? "need you" : words(group).toLowerCase(),
      );
    });
    return [
      h(
        "div.home",
        h(
          "header.page-head",
          h("h1", "Agents"),
          h("p.tally", tally),
          filterBox("Filter agents"),
          segmented("Group by", [
            { label: "State", href: here({ by: null }), current: !byProject },
            { label: "Project", href: here({ by: "project" }), current: byProject },
          ]),
          h(
            "a.button",
            { href: "/chats/new", "aria-label": "New chat" },
            icon("plus"),
            h("span.wide-only", "New chat"),
          ),
        ),
        entries.length > 0 && this.#rows(entries),
        entries.length > 0 &&
          h(
            "footer.home-foot.line.wrap",
            part.stripLegend(),
            h(
              "p.keys.wide-only",
              h("kbd", "j"),
              h("kbd", "k"),
              "move ",
              h("kbd", "Space"),
              "peek ",
              h("kbd", "n"),
              "next who needs you ",
              h("kbd", "?"),
              "all keys",
            ),
          ),
        agents.every(({ group }) => group === "finished")
          ? welcome()
          : !entries.length &&
              empty(
                "search",
                "No agent matches",
                h("a.link", { href: here({ q: null }) }, "Clear the filter"),
              ),
      ),
      paused(this.#steady),
    ];
  }

  /** @param {Entry[]} entries */
  #rows(entries) {
    const locks = this.#steady.locks();
    const asked = this.#asked;
    this.#asked = new Map();
    return h(
      "div.rows.panel",
      // A list that shrank would pull a scroll position near its end along.
      {
        "aria-busy": !this.#complete,
        vars: {
          "list-floor": this.#steady.held
            ? `${this.find(".rows")?.getBoundingClientRect().height}px`
            : null,
        },
      },
      entries.map(({ key, agent, label, size }) => {
        if (label) return heading(key, label, size ?? 0);
        const lock = locks.get(key);
        const request = agent && store.questionsOf(agent)[0]?.id;
        // A request that does not fit the locked height waits, rather than show only in part.
        this.#asked.set(key, lock?.height ? asked.get(key) : request);
        if (request && request !== this.#asked.get(key)) this.#steady.behind = true;
        return h(
          "article.row",
          {
            key,
            "data-id": key,
            tabindex: -1,
            vars: lock,
            class: agent && `${agent.group} ${part.stateClass(agent)}`,
            "aria-label": agent && part.nameOf(agent),
          },
          agent
            ? [this.#line(agent), request === this.#asked.get(key) && questionsOf(agent)]
            : h("div.row-line", h("span.sentence.muted", "Gone")),
        );
      }),
    );
  }

  /** @param {Api.Agent} agent */
  #line(agent) {
    const { session_id, project, cwd, branch, task, subagents, collisions } = agent;
    const said = part.sentence(agent);
    /** @param {MouseEvent} event */
    const onclick = ({ target }) =>
      /** @type {Element} */ (target).closest("a") || go(links.agent(session_id));
    return h(
      "div.row-line",
      { onclick },
      part.glyph(agent, { silent: true }),
      h(
        "span.name.line",
        h("a.clip", { href: addressOf(agent), title: part.nameOf(agent) }, part.nameOf(agent)),
        agent.unseen && part.unreadMark(),
      ),
      h(
        "span.place.clip",
        { title: [cwd, branch].filter(Boolean).join(" on ") },
        basename(project ?? cwd),
        branch && h("span.muted", ` · ${branch}`),
      ),
      h(
        "span.sentence.line",
        h("span.grow.clip", { title: said }, said.slice(0, 300)),
        collisions.length > 0 &&
          h(
            "span.tag.warn",
            {
              title: `Another agent has also edited ${collisions.map(({ path }) => path).join(", ")}`,
            },
            icon("warning"),
            count(collisions.length, "collision"),
          ),
        subagents > 0 &&
          h(
            "span.tag",
            { title: count(subagents, "subagent") },
            icon("subagent"),
            subagents,
            h("span.unseen-text", " subagents"),
          ),
        task && h("a.tag", { href: links.task(task, project) }, task),
      ),
      h(
        "span.model.clip",
        { title: [store.labelOf(agent.agent), agent.model].filter(Boolean).join(", ") },
        store.modelLabel(agent) ?? store.labelOf(agent.agent),
      ),
      part.gauge(agent),
      part.strip(agent, this.#timeline?.value),
      h(
        "a.state",
        { href: links.agent(session_id), title: agent.reason },
        part.stateWord(agent),
        part.since(agent.since),
      ),
    );
  }
}
customElements.define("hub-home", Home);

/** @param {Api.Agent} agent */
const addressOf = (agent) =>
  agent.has_transcript ? links.chat(agent.session_id) : links.agent(agent.session_id);

/** @param {string} key @param {string} label @param {number} size */
function heading(key, label, size) {
  const content = [label, " ", h("span.muted", size)];
  if (key !== "group finished") return h("h2.group", { key }, content);
  const open = Boolean(param("finished") || param("q"));
  const onclick = () => go(here({ finished: open ? null : 1 }), { replace: true });
  return h(
    "h2.group",
    { key },
    h("button", { "aria-expanded": open, onclick }, icon("chevron"), content),
  );
}

function welcome() {
  return empty(
    "pulse",
    "No agent is running",
    h(
      "p",
      "Start a coding agent in any terminal, and it appears here at once. There is nothing to install in it.",
    ),
    h("a.button.primary", { href: "/chats/new" }, "Or start a chat here"),
    h("p", "To answer your terminals' questions from this page:"),
    command("agent-hub hooks install --answer"),
  );
}
