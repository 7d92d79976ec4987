// A task in a centred dialog. An unsaved edit is a draft: Esc and a click outside ask about it, and
// it is still there after the back button or a reload.

import { Resource, call, explain } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { bind, submitOnModEnter } from "../../core/keys.js";
import { here, links, onRoute, param } from "../../core/router.js";
import { store } from "../../core/store.js";
import { drafts } from "../../core/stored.js";
import { attempt, iconButton, loading, problem, toast } from "../../parts/feedback.js";
import { icon } from "../../parts/icons.js";
import { modal } from "../../parts/modal.js";
import { markdown } from "../../parts/rendered.js";
import { faultOf } from "./card.js";
import { changedFields, requestOf, taskFields, valuesOf } from "./fields.js";
import { taskFacts } from "./task-facts.js";
import { commits, decisions, history, transcript } from "./task-tabs.js";

/** @import {Values} from "./fields.js" */

class Task extends View {
  list = /** @type {Api.TaskList} */ (/** @type {unknown} */ (undefined));
  taskId = "";
  close = () => {};
  #task = new Resource(() => call("GET /api/board/task/{id}", this.#params), this.update);
  #history = new Resource(
    () => call("GET /api/board/task/{id}/history", this.#params),
    this.update,
  );
  #decisions = new Resource(
    () => call("GET /api/board/task/{id}/decisions", this.#params),
    this.update,
  );
  /** @type {{base: Values, values: Values} | null} */
  #edit = null;
  #leaving = false;
  #removed = false;
  #saving = false;
  #logging = false;
  #error = "";

  get #params() {
    return { id: this.taskId, project: this.list.project };
  }

  get #draftKey() {
    return `task:${this.list.project}:${this.taskId}`;
  }

  get #changed() {
    return this.#edit ? changedFields(this.#edit.base, this.#edit.values) : [];
  }

  start() {
    const load = () => [this.#task, this.#history, this.#decisions].map((it) => it.load());
    const { signal } = this;
    this.#edit = drafts.get(this.#draftKey);
    onRoute(this.update, signal);
    store.on("agents", this.update, signal);
    store.on("resumed", load, signal);
    store.on("ledger", this.#decisions.load, signal);
    store.on(
      "task",
      ({ id, project, removed }) => {
        if (id !== this.taskId || project !== this.list.project) return;
        this.#removed = removed;
        if (removed) this.update();
        else load();
      },
      signal,
    );
    addEventListener("beforeunload", (event) => this.#changed.length && event.preventDefault(), {
      signal,
    });
    bind(this, "Task", [{ keys: ["e"], does: "Edit the task", run: this.#startEdit }]);
    load();
  }

  #startEdit = () => {
    const task = this.#task.value;
    if (!task || task.error || this.#edit) return;
    this.#edit = { base: valuesOf(task), values: valuesOf(task) };
    this.draw();
    this.find("[name=title]")?.focus();
  };

  /** @param {Partial<Values>} values */
  #change = (values) => {
    if (this.#edit) Object.assign(this.#edit.values, values);
    drafts.set(this.#draftKey, this.#changed.length ? this.#edit : null);
    this.#leaving = false;
    this.update();
  };

  #endEdit = () => {
    const leaving = this.#leaving;
    [this.#edit, this.#leaving, this.#error] = [null, false, ""];
    drafts.set(this.#draftKey, null);
    this.draw();
    if (leaving && this.isConnected) this.close();
    else this.find(".sheet")?.focus();
  };

  #dismiss = () => {
    if (!this.#changed.length) return this.close();
    this.#leaving = true;
    this.update();
  };

  /** The fields that were changed both here and, since the edit began, elsewhere. */
  get #clashes() {
    const [task, edit] = [this.#task.value, this.#edit];
    if (!task || !edit || this.#saving) return [];
    const theirs = valuesOf(task);
    return this.#changed.filter(
      (name) => theirs[name] !== edit.base[name] && theirs[name] !== edit.values[name],
    );
  }

  /** @param {SubmitEvent} event */
  #save = async (event) => {
    event.preventDefault();
    const [task, edit] = [this.#task.value, this.#edit];
    if (!task || !edit || this.#saving) return;
    // After a clash, only the button that says what it does may save; Enter may not.
    if (this.#clashes.length && !event.submitter?.matches("[name=overwrite]")) return;
    const [sent, request] = [{ ...edit.values }, requestOf(edit.values)];
    const changes = Object.fromEntries(this.#changed.map((name) => [name, request[name]]));
    [this.#saving, this.#error] = [true, ""];
    try {
      const body = { ...changes, version: task.version };
      const saved = this.#changed.length
        ? await call("PATCH /api/board/task/{id}", this.#params, body)
        : task;
      this.#task.value = saved;
      toast(`Saved ${task.id}`);
      if (this.#edit === edit) this.#goOn(valuesOf(saved), sent, edit.values);
    } catch (error) {
      if (this.#edit === edit && this.isConnected) this.#error = explain(error);
      else toast(explain(error), { failed: true });
    }
    this.#saving = false;
    this.#task.load();
  };

  /** End an edit that is saved, unless more was typed meanwhile. @param {Values} base @param {Values} sent @param {Values} typed */
  #goOn(base, sent, typed) {
    const since = changedFields(sent, typed);
    if (!since.length) return this.#endEdit();
    this.#edit = { base, values: { ...base } };
    this.#change(Object.fromEntries(since.map((name) => [name, typed[name]])));
  }

  render() {
    const task = this.#task.value;
    return modal(
      {
        kind: "task",
        label: task ? `${task.id}: ${task.title}` : this.taskId,
        dismiss: this.#dismiss,
      },
      h(
        "header.sheet-head",
        h("span.tag", this.taskId),
        h("h2.grow", task?.title),
        task &&
          !task.error &&
          !this.#edit &&
          h("button.button", { onclick: this.#startEdit }, icon("edit"), "Edit"),
        iconButton("close", "Close", this.#dismiss),
      ),
      (this.#removed || this.#task.error) &&
        h(
          "div.sheet-notice",
          problem(this.#removed ? "This task's file has been removed." : this.#task.error),
        ),
      this.#edit
        ? this.#editor(this.#edit.values)
        : task
          ? h(
              "div.task-layout",
              this.#main(task),
              taskFacts(task, this.list.columns, this.#history.value?.summary),
            )
          : !this.#task.error && loading(),
    );
  }

  /** @param {Values} values */
  #editor(values) {
    const [clashes, task] = [this.#clashes, this.#task.value];
    return h(
      "form.sheet-form",
      { onsubmit: this.#save, onkeydown: submitOnModEnter },
      h(
        "div.sheet-body",
        taskFields(values, this.list.choices, this.#change),
        task &&
          clashes.map((name) =>
            h(
              "p.notice.warn.verbatim",
              { role: "alert" },
              `Someone else has meanwhile changed the ${name} to:\n${valuesOf(task)[name]}`,
            ),
          ),
        problem(this.#error),
      ),
      h(
        "footer.sheet-foot",
        { class: this.#leaving && "unsaved" },
        h(
          "span.grow",
          { role: "status" },
          this.#leaving && "You have unsaved changes. Save or discard them to close.",
        ),
        // Enter in a field presses the first submit button, which must not be the one that overwrites.
        h("button", { hidden: true }),
        h(
          "button.button",
          { type: "button", onclick: this.#endEdit },
          this.#changed.length ? "Discard" : "Cancel",
        ),
        clashes.length
          ? h(
              "button.button.danger",
              { key: "overwrite", name: "overwrite" },
              "Replace theirs with mine",
            )
          : h("button.button.primary", { key: "save" }, "Save"),
      ),
    );
  }

  /** @param {Api.TaskDetail} task */
  #main(task) {
    const ledgers = this.#decisions.value?.ledgers ?? [];
    const tabs = [
      { name: "", label: "Overview", show: () => this.#overview(task) },
      { name: "commits", label: "Commits", count: task.commits.length, show: () => commits(task) },
      {
        name: "decisions",
        label: "Decisions",
        count: ledgers.flatMap(({ entries }) => entries).length,
        show: () => problem(this.#decisions.error) || decisions(ledgers),
      },
      {
        name: "history",
        label: "History",
        show: () => problem(this.#history.error) || history(this.#history.value, this.list.columns),
      },
      { name: "transcript", label: "Transcript", show: () => transcript(task) },
    ];
    const current = tabs.find(({ name }) => name === param("tab")) ?? tabs[0];
    return h(
      "div.task-main",
      h(
        "nav.tabs",
        { "aria-label": "Parts of the task" },
        tabs.map((tab) =>
          h(
            "a",
            {
              href: here({ tab: tab.name, sha: null, file: null, chat: null }),
              "data-replace": true,
              "aria-current": tab === current,
            },
            tab.label,
            Boolean(tab.count) && h("span.tag", tab.count),
          ),
        ),
      ),
      h(
        "div.sheet-body",
        { key: current.name, class: `tab-${current.name}`, tabindex: 0 },
        current.show(),
      ),
    );
  }

  /** @param {Api.TaskDetail} task */
  #overview(task) {
    if (task.error) {
      return [
        problem(`${task.path}: ${faultOf(task.error)}`),
        h(
          "p.muted",
          "The hub never writes to a file that it can't read. Mend it in your editor, and the card follows.",
        ),
        task.body && h("pre.code", task.body),
      ];
    }
    const words = task.last_words;
    return [
      words &&
        h(
          "section.notice.stack",
          h(
            "a.link",
            { href: links.chat(words.session_id) },
            "The last words of the agent that held it",
          ),
          words.text && h("p.verbatim", words.text),
        ),
      task.description.trim() ? markdown(task.description) : h("p.muted", "No description."),
      h(
        "section.stack",
        h("h3", "Work log"),
        task.work_log.length > 0 &&
          h(
            "ol.log",
            task.work_log.map(({ date, author, text }) =>
              h(
                "li",
                h("time.muted", date),
                h("p.grow", author && h("b", `${author}: `), withChatLinks(text)),
              ),
            ),
          ),
        h(
          "form.line",
          { onsubmit: this.#log },
          h("input.grow", {
            type: "text",
            name: "summary",
            required: true,
            autocomplete: "off",
            "aria-label": "Add to the work log",
            placeholder: "Add to the work log",
            value: drafts.get(`${this.#draftKey}:log`) ?? "",
            oninput: this.#keepLog,
          }),
          h("button.button", "Add"),
        ),
      ),
    ];
  }

  /** @param {{target: HTMLInputElement}} event */
  #keepLog = ({ target }) => drafts.set(`${this.#draftKey}:log`, target.value || null);

  /** @param {SubmitEvent} event */
  #log = async (event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    const entry = { task_id: this.taskId, summary: String(new FormData(form).get("summary")) };
    if (this.#logging) return;
    this.#logging = true;
    const added = await attempt(call("POST /api/board/log", { project: this.list.project }, entry));
    this.#logging = false;
    if (!added || drafts.get(`${this.#draftKey}:log`) !== entry.summary) return;
    drafts.set(`${this.#draftKey}:log`, null);
    form.reset();
    this.update();
  };
}
customElements.define("hub-task", Task);

/** A release writes a Markdown link to the owner's chat into the work log. @param {string} text */
function withChatLinks(text) {
  const [, before, label, id, after] =
    text.match(/^(.*)\[([^\]]+)\]\(\/chats\/([\w-]+)\)(.*)$/) ?? [];
  return id ? [before, h("a.link", { href: links.chat(id) }, label), after] : text;
}
