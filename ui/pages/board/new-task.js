// A new task: written in a form, or by an agent from one prompt.

import { call, explain } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { submitOnModEnter } from "../../core/keys.js";
import { go, here, links, onRoute, param } from "../../core/router.js";
import { store } from "../../core/store.js";
import { drafts } from "../../core/stored.js";
import { glyph } from "../../parts/agent.js";
import { iconButton, problem, toast } from "../../parts/feedback.js";
import { field, segmented } from "../../parts/filters.js";
import { modal } from "../../parts/modal.js";
import { modelSelect, starters } from "../../parts/starters.js";
import { blank, requestOf, taskFields } from "./fields.js";

/** @typedef {import("./fields.js").Values & {prompt: string, model: string}} Draft */

class NewTask extends View {
  list = /** @type {Api.TaskList} */ (/** @type {unknown} */ (undefined));
  close = () => {};
  #busy = false;
  #error = "";
  /** Why the agent's run gave no task. */
  #outcome = "";

  start() {
    onRoute(this.update, this.signal);
    store.on("agents", this.update, this.signal);
    store.on("adapters", this.update, this.signal);
    store.on(
      "chat",
      ({ type, purpose }) => type === "end" && purpose === "author" && this.#checkAuthor(),
      this.signal,
    );
    store.on("resumed", () => this.#checkAuthor(), this.signal);
    this.#checkAuthor();
  }

  /** What was typed is kept until it becomes a task, however the dialog was left. @returns {Draft} */
  get #draft() {
    return { ...blank(this.list.choices), prompt: "", model: "", ...drafts.get("new-task") };
  }

  /** @param {Partial<Draft>} values */
  #change = (values) => drafts.set("new-task", { ...drafts.get("new-task"), ...values });

  get #blocked() {
    const writing = Boolean(param("author")) && !this.#outcome;
    return this.#busy || (param("mode") === "agent" && (writing || !starters().length));
  }

  /** @param {SubmitEvent} event */
  #submit = async (event) => {
    event.preventDefault();
    if (this.#blocked) return;
    const { prompt, model, ...values } = this.#draft;
    const { project } = this.list;
    [this.#busy, this.#error] = [true, ""];
    this.update();
    try {
      if (param("mode") === "agent") {
        const run = await call(
          "POST /api/board/author",
          { project },
          { prompt, model: model || null },
        );
        if (!this.isConnected) return toast("The agent is writing the task");
        go(here({ author: run.session_id }), { replace: true });
        this.#outcome = "";
        this.#checkAuthor();
      } else {
        const task = await call("POST /api/board/create", { project }, requestOf(values));
        drafts.set("new-task", null);
        toast(`Created ${task.id}`);
        if (this.isConnected) this.close();
      }
    } catch (error) {
      this.#error = explain(error);
      if (!this.isConnected) toast(this.#error, { failed: true });
    }
    this.#busy = false;
    this.update();
  };

  async #checkAuthor() {
    const id = param("author");
    const run = id && (await call("GET /api/cognition/chat/{id}/run", { id }).catch(() => null));
    if (!run || run.state === "running" || !this.isConnected || id !== param("author")) return;
    if (run.task) {
      drafts.set("new-task", null);
      toast(`The agent wrote ${run.task}`);
      go(links.task(run.task, this.list.project), { replace: true });
    } else {
      this.#outcome = run.error ?? "The agent ended without writing a task.";
      this.update();
    }
  }

  render() {
    const byAgent = param("mode") === "agent";
    const author = param("author");
    const [starter] = starters();
    return modal(
      { kind: "form", label: "New task", dismiss: this.close },
      h(
        "header.sheet-head",
        h("h2.grow", "New task"),
        segmented(
          "How to write it",
          [
            { label: "Form", href: here({ mode: null, author: null }), current: !byAgent },
            { label: "Agent", href: here({ mode: "agent" }), current: byAgent },
          ],
          { replace: true },
        ),
        iconButton("close", "Close", this.close),
      ),
      h(
        "form.sheet-form",
        { onsubmit: this.#submit, onkeydown: submitOnModEnter },
        h(
          "div.sheet-body",
          byAgent
            ? this.#promptFields(starter)
            : taskFields(this.#draft, this.list.choices, this.#change),
          author && this.#progress(author),
          problem(this.#error),
        ),
        h(
          "footer.sheet-foot",
          h("span.grow.muted", "Closing keeps your draft."),
          h(
            "button.button.primary",
            { disabled: this.#blocked },
            byAgent ? "Start the agent" : "Create task",
          ),
        ),
      ),
    );
  }

  /** @param {Api.AdapterInfo | undefined} starter */
  #promptFields(starter) {
    const { prompt, model } = this.#draft;
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({ target }) => this.#change({ [target.name]: target.value });
    return [
      h("p.muted", "An agent reads the project and writes the task. It can change nothing else."),
      field(
        "What should the task achieve?",
        h("textarea", {
          key: "prompt",
          name: "prompt",
          value: prompt,
          oninput,
          rows: 7,
          required: true,
          autofocus: true,
        }),
      ),
      starter
        ? h(
            "div.fields",
            field("Model", modelSelect(starter, { name: "model", value: model, oninput })),
          )
        : store.adapters.value &&
          problem("No agent here can start a chat. `agent-hub doctor` says why."),
    ];
  }

  /** @param {string} id */
  #progress(id) {
    const agent = store.agent(id);
    const watch = h("a.link", { href: links.chat(id) }, "Open its chat");
    if (this.#outcome)
      return h("p.notice.warn", { role: "alert" }, h("span.grow", this.#outcome), watch);
    return h(
      "p.notice",
      { role: "status" },
      agent && glyph(agent),
      h("span.grow.clip", agent?.activity ?? "The agent is reading the project…"),
      watch,
    );
  }
}
customElements.define("hub-new-task", NewTask);
