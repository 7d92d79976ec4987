// The board: a column for each status, and the dialogs that its address can name.

import { Failure, Resource, call, explain, query } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { count, matches } from "../../core/format.js";
import { bind, step } from "../../core/keys.js";
import { go, here, leave, links, onRoute, param, segments } from "../../core/router.js";
import { Steady } from "../../core/steady.js";
import { store } from "../../core/store.js";
import { command, empty, loading, problem, toast } from "../../parts/feedback.js";
import { currentProject, filterBox, paused, projectSelect } from "../../parts/filters.js";
import { icon } from "../../parts/icons.js";
import { modal } from "../../parts/modal.js";
import { warm } from "../../parts/rendered.js";
import { card } from "./card.js";
import "./new-task.js";
import "./task.js";

const CARDS_AT_ONCE = 40;

/** @typedef {{key: string, status: Api.TaskStatus, task: Api.Task}} Placed */

class Board extends View {
  #project = "";
  #list = this.#listOf("");
  /** @type {Steady<Placed>} */
  #steady = new Steady(this, ".card, .column");
  /** The card in the air, by pointer or by keyboard. @type {{task: Api.Task, over: Api.TaskStatus, keyboard: boolean} | undefined} */
  #lifted;
  /** @type {{task: Api.Task, to: Api.TaskStatus, reason: string} | undefined} */
  #refused;
  /** @type {Record<string, number>} */
  #shown = {};
  /** Empty columns, which give their width to the others. @type {Set<string>} */
  #narrow = new Set();

  /** @param {string} project */
  #listOf(project) {
    return new Resource(() => call("GET /api/board/list", { project }), this.update);
  }

  start() {
    this.#steady.attach();
    onRoute(() => {
      this.#steady.reset();
      this.#follow();
    }, this.signal);
    store.on("projects", this.#follow, this.signal);
    store.on("agents", this.update, this.signal);
    store.on("resumed", () => this.#project && this.#list.load(), this.signal);
    store.on("board", ({ project }) => project === this.#project && this.#list.load(), this.signal);
    store.on("task", (change) => this.#apply(change), this.signal);
    this.addEventListener("move-task", (event) => {
      const { task, to } = /** @type {CustomEvent} */ (event).detail;
      this.#move(task, to);
    });
    bind(this, "Board", [
      { keys: ["j", "ArrowDown"], does: "Next card", run: () => this.#down(1) },
      { keys: ["k", "ArrowUp"], does: "Previous card", run: () => this.#down(-1) },
      { keys: ["h", "ArrowLeft"], does: "Column to the left", run: () => this.#across(-1) },
      { keys: ["l", "ArrowRight"], does: "Column to the right", run: () => this.#across(1) },
      { keys: ["m"], does: "Pick the card up, or put it down", run: () => this.#lift() },
      { keys: ["Space"], does: "Peek at the card's owner", run: () => this.#peek() },
    ]);
    this.#follow();
    warm();
  }

  #follow = () => {
    if (segments()[0] !== "board") return; // the route that takes the board away
    const project = currentProject();
    if (project && !param("project")) return go(here({ project }), { replace: true });
    if (project !== this.#project) {
      this.#project = project;
      this.#list = this.#listOf(project);
      if (project) this.#list.load();
    }
    this.update();
  };

  /** @param {Api.Events["task"]} task */
  #apply(task) {
    const list = this.#list.value;
    if (task.project !== (list?.project ?? this.#project)) return;
    // An answer under way may be older than this event.
    if (!list || this.#list.busy) this.#list.load();
    if (!list) return;
    const at = list.tasks.findIndex(({ id }) => id === task.id);
    list.tasks.splice(at < 0 ? list.tasks.length : at, 1, ...(task.removed ? [] : [task]));
    this.update();
  }

  /** @param {Api.Task} task @param {Api.TaskStatus} to */
  async #move(task, to, force = false) {
    this.#lifted = this.#refused = undefined;
    this.update();
    if (to === task.status) return;
    try {
      const params = { project: this.#project };
      await call("POST /api/board/move", params, { task_id: task.id, to, force });
      await this.#list.load(); // the move's own answer may be older than an event
      toast(`Moved ${task.id} to ${this.#label(to)}`);
    } catch (error) {
      const byRule = error instanceof Failure && error.status === 409 && !force;
      if (byRule) this.#refused = { task, to, reason: explain(error) };
      else toast(explain(error), { failed: true });
    }
    this.#steady.release();
  }

  /** @param {Api.TaskStatus} status */
  #label(status) {
    return this.#list.value?.columns.find((column) => column.status === status)?.label ?? status;
  }

  /** @param {Element | null} element */
  #taskAt(element) {
    const id = /** @type {HTMLElement | null | undefined} */ (element?.closest(".card"))?.dataset
      .id;
    return this.#list.value?.tasks.find((task) => task.id === id);
  }

  /** @param {number} by */
  #down(by) {
    const column = document.activeElement?.closest(".column") ?? this;
    if (!this.#lifted) step([...column.querySelectorAll("article")], by);
  }

  /** @param {number} by */
  #across(by) {
    if (this.#lifted) {
      const statuses = (this.#list.value?.columns ?? []).map(({ status }) => status);
      this.#lifted.over = statuses[statuses.indexOf(this.#lifted.over) + by] ?? this.#lifted.over;
      this.draw();
      return this.find(".column.over")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    const columns = this.findAll(".column:has(.card)").map((it) => [
      ...it.querySelectorAll("article"),
    ]);
    const focused = /** @type {HTMLElement} */ (document.activeElement?.closest(".card"));
    const at = columns.findIndex((cards) => cards.includes(focused));
    const cards = columns[at < 0 ? 0 : at + by];
    if (cards) step([cards[Math.min(columns[at]?.indexOf(focused) ?? 0, cards.length - 1)]], 0);
  }

  #lift() {
    if (this.#lifted) return this.#move(this.#lifted.task, this.#lifted.over);
    const task = this.#taskAt(document.activeElement);
    if (task && !task.error) this.#lifted = { task, over: task.status, keyboard: true };
    this.update();
  }

  #drop = () => {
    this.#lifted = undefined;
    this.update();
  };

  #peek() {
    const owner = this.#taskAt(document.activeElement)?.owner;
    return owner ? go(links.agent(owner.session_id)) : false;
  }

  /** @param {KeyboardEvent} event */
  #onKey = (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (!target.matches(".card")) return;
    if (event.key === "Escape" && this.#lifted) this.#drop();
    else if (event.key !== "Enter") return;
    else if (this.#lifted) this.#lift();
    else target.querySelector("a")?.click();
    event.preventDefault();
  };

  /** @param {DragEvent} event */
  #onDragStart = (event) => {
    const task = this.#taskAt(/** @type {Element} */ (event.target));
    if (!task) return;
    event.dataTransfer?.setData("text/plain", task.id);
    this.#lifted = { task, over: task.status, keyboard: false };
    this.update();
  };

  /** @param {string} [name] a dialog's, in the path */
  #address(name) {
    return `/board${name ? `/${encodeURIComponent(name)}` : ""}${query({ project: this.#project, q: param("q") })}`;
  }

  render() {
    const list = this.#list.value;
    const [, open] = segments();
    const close = () => leave(this.#address());
    if (!this.#project) return store.projects.value ? noProject() : loading();
    return [
      h(
        "header.page-head",
        h("h1", "Board"),
        projectSelect({ value: this.#project }),
        h(
          "span.grow.muted.clip.wide-only",
          list && `${count(list.tasks.length, "task")} in ${list.folder}`,
        ),
        filterBox("Filter tasks"),
        h("a.button.primary", { href: this.#address("new") }, icon("plus"), "New task"),
      ),
      problem(list ? list.problem : this.#list.error),
      list
        ? list.tasks.length
          ? this.#columns(list)
          : this.#noTasks(list)
        : !this.#list.error && loading(),
      paused(this.#steady),
      h(
        "p.lifted-hint",
        { role: "status" },
        this.#lifted?.keyboard &&
          `Move ${this.#lifted.task.id} to ${this.#label(this.#lifted.over)}? h and l choose, Enter drops, Esc cancels.`,
      ),
      list && open === "new" && h("hub-new-task", { key: list.project, props: { list, close } }),
      list &&
        open &&
        open !== "new" &&
        h("hub-task", { key: `${list.project} ${open}`, props: { list, taskId: open, close } }),
      this.#refusal(),
    ];
  }

  /** @param {Api.TaskList} list */
  #columns(list) {
    const wanted = param("q");
    const order = list.choices.priorities;
    const tasks = list.tasks
      .filter(
        (it) =>
          !wanted ||
          matches(wanted, [
            it.id,
            it.title,
            it.kind,
            it.priority,
            it.epic,
            it.swimlane,
            ...it.labels,
          ]),
      )
      .sort((a, b) => order.indexOf(a.priority) - order.indexOf(b.priority));
    const placed = this.#steady.arrange(
      tasks.map((task) => ({ key: `${task.id} ${task.path}`, status: task.status, task })),
      (old, current) => ({ ...old, task: current?.task ?? old.task }),
    );
    this.#steady.behind ||= placed.some(({ status, task }) => status !== task.status);
    const byStatus = Map.groupBy(placed, ({ status }) => status);
    if (!this.#steady.held) {
      this.#narrow = new Set(list.columns.map((it) => it.status).filter((it) => !byStatus.has(it)));
    }
    const from = list.columns.find(({ status }) => status === this.#lifted?.task.status);
    return h(
      "div.columns",
      {
        onkeydown: this.#onKey,
        ondragstart: this.#onDragStart,
        ondragend: this.#drop,
        onfocusout: () => this.#lifted?.keyboard && this.#drop(),
      },
      list.columns.map((column) => this.#column(column, byStatus.get(column.status) ?? [], from)),
    );
  }

  /** @param {Api.Column} column @param {Placed[]} cards @param {Api.Column} [from] */
  #column({ status, label, wip_limit }, cards, from) {
    const limit = this.#shown[status] ?? CARDS_AT_ONCE;
    const [lifted, locks] = [this.#lifted, this.#steady.locks()];
    /** @param {DragEvent} event */
    const over = (event) => {
      if (!lifted) return;
      event.preventDefault();
      if (lifted.over !== status) this.update();
      lifted.over = status;
    };
    const classes = [
      this.#narrow.has(status) && "narrow",
      from?.moves.includes(status) && "allowed",
      lifted?.over === status && "over",
    ];
    return h(
      "section.column",
      {
        key: status,
        class: classes.filter(Boolean).join(" "),
        "aria-label": label,
        ondragenter: over,
        ondragover: over,
        ondrop: (/** @type {DragEvent} */ event) => {
          event.preventDefault();
          if (lifted) this.#move(lifted.task, status);
        },
      },
      h(
        "h2",
        h("span.clip", label),
        h(
          "span.muted",
          { title: wip_limit ? `The limit for agents is ${wip_limit}` : null },
          cards.length,
        ),
      ),
      h(
        "div.cards",
        cards.slice(0, limit).map(({ key, task }) =>
          card(task, this.#address(task.id), {
            key,
            vars: locks.get(task.id),
            class: lifted?.task.id === task.id && "lifted",
          }),
        ),
        cards.length > limit &&
          h(
            "button.button.quiet",
            {
              onclick: () => {
                this.#shown[status] = limit + 5 * CARDS_AT_ONCE;
                this.update();
              },
            },
            `${cards.length - limit} more`,
          ),
      ),
    );
  }

  #refusal() {
    if (!this.#refused) return;
    const { task, to, reason } = this.#refused;
    const dismiss = () => {
      this.#refused = undefined;
      this.update();
    };
    return modal(
      { kind: "confirm", label: `${task.id} was not moved`, dismiss },
      h("header.sheet-head", h("h2", `${task.id} was not moved`)),
      h("p.sheet-body", reason),
      h(
        "footer.sheet-foot",
        h("span.grow.muted", "A forced move is noted in the task's history."),
        h("button.button", { onclick: () => this.#move(task, to, true) }, "Move anyway"),
        h("button.button.primary", { onclick: dismiss }, "Leave it"),
      ),
    );
  }

  /** @param {Api.TaskList} list */
  #noTasks(list) {
    return empty(
      "board",
      "No tasks yet",
      h(
        "p",
        "A task is a Markdown file in ",
        h("code", list.folder),
        ". Write the first one, or describe it and let an agent do the research.",
      ),
      h("a.button", { href: this.#address("new") }, "Create a task", h("kbd", "c")),
      h("p", "To let agents claim tasks and log their work:"),
      command("agent-hub setup"),
    );
  }
}
customElements.define("hub-board", Board);

function noProject() {
  return empty(
    "folder",
    "No project yet",
    h("p", "Each repository has its own board. Start an agent in one, or run this there:"),
    command("agent-hub project add ."),
  );
}
