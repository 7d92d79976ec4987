// The box for the next prompt. It says why where there can be none.

import { Resource, call, explain } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { count } from "../../core/format.js";
import { bind } from "../../core/keys.js";
import { go, links } from "../../core/router.js";
import { store } from "../../core/store.js";
import { drafts } from "../../core/stored.js";
import { attempt, problem } from "../../parts/feedback.js";
import { icon } from "../../parts/icons.js";

class Composer extends View {
  sessionId = "";
  #sending = false;
  #error = "";
  #run = new Resource(
    () => call("GET /api/cognition/chat/{id}/run", { id: this.sessionId }),
    () => {
      if (this.#run.value)
        this.dispatchEvent(
          new CustomEvent("run-status", { bubbles: true, detail: this.#run.value }),
        );
      this.update();
    },
  );

  start() {
    const { signal } = this;
    let lifecycle = store.agent(this.sessionId)?.lifecycle;
    store.on("resumed", this.#run.load, signal);
    store.on(
      "chat",
      (it) => it.type !== "text" && store.same(it.session_id, this.sessionId) && this.#run.load(),
      signal,
    );
    store.on(
      "agent",
      (agent) => {
        if (!store.same(agent.session_id, this.sessionId) || agent.lifecycle === lifecycle) return;
        lifecycle = agent.lifecycle;
        this.#run.load();
      },
      signal,
    );
    bind(this, "Reader", [
      { keys: ["r"], does: "Write a reply", run: () => this.find("textarea")?.focus() },
    ]);
    this.#run.load();
  }

  get #draftKey() {
    return `reply:${this.sessionId}`;
  }

  /** @param {SubmitEvent} event */
  #send = async (event) => {
    event.preventDefault();
    const box = /** @type {HTMLTextAreaElement} */ (this.find("textarea"));
    const [prompt, fork] = [box.value, !this.#run.value?.can_send];
    if (this.#sending || !prompt.trim()) return;
    [this.#sending, this.#error] = [true, ""];
    this.update();
    try {
      const run = await call(
        "POST /api/cognition/chat/{id}/send",
        { id: this.sessionId },
        { prompt, fork },
      );
      drafts.set(this.#draftKey, null);
      box.value = "";
      this.dispatchEvent(new Event("prompt-sent", { bubbles: true }));
      if (fork) store.started = run.session_id;
      if (fork && this.isConnected) go(links.chat(run.session_id));
    } catch (error) {
      this.#error = explain(error);
    }
    this.#sending = false;
    this.#run.load();
  };

  /** @param {KeyboardEvent} event */
  #onKey = (event) => {
    // A phone's keyboard has no Shift-Enter, so there Enter makes a new line.
    if (
      event.key !== "Enter" ||
      event.shiftKey ||
      event.isComposing ||
      matchMedia("(pointer: coarse)").matches
    )
      return;
    event.preventDefault();
    this.querySelector("form")?.requestSubmit();
  };

  render() {
    const run = this.#run.value;
    if (!run) return null;
    if (!run.can_send && !run.can_fork) return h("p.caption", run.why_not);
    const running = run.state === "running";
    const cancel = () =>
      attempt(call("POST /api/cognition/chat/{id}/cancel", { id: this.sessionId }));
    const hint = run.queued
      ? `${count(run.queued, "prompt")} queued`
      : running
        ? "A prompt sent now waits for this turn to end."
        : run.can_send
          ? run.state === "cancelled" && "You stopped the last turn."
          : run.why_not;
    return [
      problem(this.#error || (!running && run.error) || null),
      h(
        "form.composer",
        { onsubmit: this.#send },
        h("textarea", {
          rows: 1,
          "aria-label": "Reply",
          placeholder: run.can_send ? "Reply" : "Reply in a copy of this chat",
          readonly: this.#sending,
          value: drafts.get(this.#draftKey) ?? "",
          oninput: (/** @type {{target: HTMLTextAreaElement}} */ { target }) =>
            drafts.set(this.#draftKey, target.value || null),
          onkeydown: this.#onKey,
        }),
        h(
          "div.line",
          h("span.grow.caption", hint),
          running &&
            h(
              "button.button",
              { key: "stop", type: "button", onclick: cancel },
              icon("stop"),
              "Stop",
            ),
          h(
            "button.button.primary",
            { key: "send", "aria-disabled": this.#sending },
            icon("send"),
            run.can_send ? "Send" : "Fork and send",
          ),
        ),
      ),
    ];
  }
}
customElements.define("hub-composer", Composer);
