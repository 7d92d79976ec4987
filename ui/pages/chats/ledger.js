// A chat's decisions: the outline, its validation, and the prompt assembled from it.

import { Resource, call, query } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { count } from "../../core/format.js";
import { go } from "../../core/router.js";
import { store } from "../../core/store.js";
import { drafts } from "../../core/stored.js";
import { attempt, copy, empty, loading, problem } from "../../parts/feedback.js";
import { icon } from "../../parts/icons.js";
import { outline } from "../../parts/outline.js";
import { rendered } from "../../parts/rendered.js";

class Ledger extends View {
  sessionId = "";
  project = "";
  #found = new Resource(async () => {
    const params = { id: this.sessionId };
    const ledger = await call("GET /api/ledger/{id}", params);
    const validation = await call("GET /api/ledger/{id}/validate", params);
    const prompt = validation.valid
      ? (await call("GET /api/ledger/{id}/assemble", params)).prompt
      : "";
    return { ledger, validation, prompt };
  }, this.update);

  start() {
    const mine = (/** @type {string} */ id) =>
      store.same(id, this.#found.value?.ledger.session_id ?? this.sessionId);
    store.on("ledger", ({ session_id }) => mine(session_id) && this.#found.load(), this.signal);
    store.on("resumed", this.#found.load, this.signal);
    this.#found.load();
  }

  render() {
    if (!this.#found.value) return h("div.pane", problem(this.#found.error) || loading());
    const { ledger, validation, prompt } = this.#found.value;
    if (!ledger.entries.length) {
      return empty(
        "ledger",
        "No decisions yet",
        h(
          "p",
          "Whenever the agent asks you to choose and you answer, here or in its terminal, the answer is recorded. Together the answers make a prompt for the next chat.",
        ),
      );
    }
    return h(
      "div.pane.halves",
      { tabindex: 0 },
      h(
        "section.stack",
        h(
          "h2.line.pane-head",
          "Outline",
          h("span.muted", count(ledger.entries.length, "decision")),
        ),
        validation.valid
          ? h("p.notice.good", icon("check"), "Valid: every id, parent and section checks out.")
          : validation.failures.map((it) => this.#failure(it)),
        outline(ledger),
      ),
      h(
        "section.stack",
        h(
          "div.line.wrap.pane-head",
          h("h2.grow", "Assembled prompt"),
          prompt && this.#uses(prompt),
        ),
        prompt
          ? rendered({ kind: "code", language: "xml", text: prompt })
          : h("p.muted", "It is assembled once the ledger is valid."),
      ),
    );
  }

  /** @param {Api.LedgerFailure} failure */
  #failure({ message, question, cited }) {
    const dismiss = () =>
      cited &&
      attempt(call("POST /api/ledger/{id}/dismiss", { id: this.sessionId }, { cited })).then(
        this.#found.load,
      );
    return h(
      "div.notice.warn",
      icon("warning"),
      h("div.grow", h("b", message), h("p", question)),
      cited && h("button.button", { onclick: dismiss }, `${cited} is no citation`),
    );
  }

  /** @param {string} prompt */
  #uses(prompt) {
    const { project } = this;
    /** @param {string} draft @param {Record<string, string>} values @param {string} url */
    const carry = (draft, values, url) => () => {
      drafts.set(draft, { ...drafts.get(draft), ...values });
      go(url);
    };
    return [
      h("button.button", { onclick: () => copy(prompt, "the prompt") }, icon("copy"), "Copy"),
      h(
        "button.button",
        {
          onclick: carry(
            "new-task",
            { prompt, body: `\`\`\`xml\n${prompt.trimEnd()}\n\`\`\`` },
            `/board/new${query({ project })}`,
          ),
        },
        "Make a task",
      ),
      h(
        "button.button.primary",
        { onclick: carry("new-chat", { prompt, ...(project && { project }) }, "/chats/new") },
        "Start a chat",
      ),
    ];
  }
}
customElements.define("hub-ledger", Ledger);
