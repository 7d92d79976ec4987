// The form that starts a chat. Agents, models and roles all come from the daemon.

import { Resource, call, explain } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { words } from "../../core/format.js";
import { MODIFIER, submitOnModEnter } from "../../core/keys.js";
import { go, links, onRoute, segments } from "../../core/router.js";
import { store } from "../../core/store.js";
import { drafts, preferences } from "../../core/stored.js";
import { command, problem } from "../../parts/feedback.js";
import { currentProject, field, projectOptions, select } from "../../parts/filters.js";
import { modelSelect, starters, whyNoChat } from "../../parts/starters.js";

/** @typedef {Record<"prompt" | "project" | "agent" | "role" | "model", string>} Draft */

class NewChat extends View {
  #busy = false;
  #error = "";
  #rolesOf = "";
  #roles = new Resource(
    () => call("GET /api/cognition/roles", { project: this.#rolesOf }),
    this.update,
  );

  start() {
    const focus = () =>
      segments()[1] === "new" && queueMicrotask(() => this.find("textarea")?.focus());
    let path = location.pathname;
    onRoute(() => {
      if (path !== location.pathname) focus();
      path = location.pathname;
      this.update();
    }, this.signal);
    store.on("projects", this.update, this.signal);
    store.on("adapters", this.update, this.signal);
    // A role is a file, which the user may just have written in another window.
    addEventListener("focus", () => this.#rolesOf && this.#roles.load(), { signal: this.signal });
    focus();
  }

  /** @returns {Draft} */
  get #draft() {
    return {
      prompt: "",
      role: "",
      model: "",
      project: currentProject(),
      agent: starters()[0]?.id ?? "",
      ...drafts.get("new-chat"),
    };
  }

  /** @param {{target: HTMLInputElement}} event */
  #onInput = ({ target: { name, value } }) => {
    const voided = name === "agent" ? { model: "" } : name === "project" ? { role: "" } : {};
    drafts.set("new-chat", { ...drafts.get("new-chat"), ...voided, [name]: value });
    this.update();
  };

  /** @param {SubmitEvent} event */
  #submit = async (event) => {
    event.preventDefault();
    if (this.#busy) return;
    const { project, prompt, agent, role, model } = this.#draft;
    [this.#busy, this.#error] = [true, ""];
    this.update();
    try {
      const run = await call(
        "POST /api/cognition/chat",
        { project },
        { prompt, agent, role: role || null, model: model || null },
      );
      drafts.set("new-chat", null);
      preferences.set("project", project);
      store.started = run.session_id;
      if (this.isConnected) go(links.chat(run.session_id));
    } catch (error) {
      this.#error = explain(error);
    }
    this.#busy = false;
    this.update();
  };

  render() {
    const { prompt, project, agent, role, model } = this.#draft;
    if (project !== this.#rolesOf) {
      this.#rolesOf = project;
      this.#roles.load();
    }
    const roles = this.#roles.value?.details ?? [];
    const chosen = roles.find(({ name }) => name === role);
    const adapter = starters().find(({ id }) => id === agent);
    return h(
      "form.new-chat.stack",
      { onsubmit: this.#submit, oninput: this.#onInput, onkeydown: submitOnModEnter },
      h("h1", "New chat"),
      h(
        "p.muted",
        "It runs as it would in your terminal, with your login and your permission rules.",
      ),
      store.projects.value?.length === 0 &&
        h(
          "div.notice.stack",
          "A chat needs a project. Start an agent in a repository, or run this there:",
          command("agent-hub project add ."),
        ),
      field(
        "Prompt",
        h("textarea", {
          name: "prompt",
          value: prompt,
          rows: 7,
          readonly: this.#busy,
          required: true,
          placeholder: "What should the agent do?",
        }),
      ),
      h(
        "fieldset.field",
        h("legend", "Agent"),
        h(
          "div.choices",
          (store.adapters.value ?? []).map((it) =>
            h(
              "label.choice",
              h("input", {
                type: "radio",
                name: "agent",
                value: it.id,
                checked: it.id === agent,
                disabled: Boolean(whyNoChat(it)),
              }),
              h("span", h("b", it.label), h("small", whyNoChat(it))),
            ),
          ),
        ),
      ),
      h(
        "div.fields",
        field(
          "Project",
          select({ name: "project", value: project, required: true }, projectOptions()),
        ),
        field(
          "Role",
          select({ name: "role", value: role }, [
            { value: "", label: "None" },
            ...roles.map(({ name }) => ({ value: name, label: words(name) })),
          ]),
        ),
        adapter && field("Model", modelSelect(adapter, { name: "model", value: model })),
      ),
      problem(this.#error || chosen?.error),
      h(
        "div.line",
        h("span.grow.caption", chosen?.description),
        h("span.keys.wide-only", h("kbd", MODIFIER), h("kbd", "Enter")),
        h(
          "button.button.primary",
          { disabled: this.#busy || !adapter || !project },
          this.#busy ? "Starting…" : "Start chat",
        ),
      ),
    );
  }
}
customElements.define("hub-new-chat", NewChat);
