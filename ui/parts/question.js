// An agent's request, with the form that answers it. Each request gets an element of its own, so
// neither a tick nor a press can carry over to the next one.

import { call, explain } from "../core/api.js";
import { View, h } from "../core/dom.js";
import { count, visible } from "../core/format.js";
import { store } from "../core/store.js";
import { jump } from "./agent.js";
import { toolInput } from "./arguments.js";
import { problem, toast } from "./feedback.js";
import { icon } from "./icons.js";
import { markdown } from "./rendered.js";

// A click that comes this soon after the form appeared or moved was aimed at something else.
const ARM_MS = 700;

export class Question extends View {
  question = /** @type {Api.Question} */ (/** @type {unknown} */ (undefined));
  /** How many more of the same agent wait behind it. */
  behind = 0;
  #armed = false;
  #timer = 0;
  #busy = false;
  #long = false;
  #error = "";

  start() {
    store.on("status", this.update, this.signal);
    this.disarm();
    // A plan grows when it has been rendered, and a request when the window narrows.
    const sizes = new ResizeObserver(() => {
      const request = this.find(".request");
      this.#long = Boolean(request && request.scrollHeight > request.clientHeight + 2);
      requestAnimationFrame(this.update);
    });
    queueMicrotask(() => this.findAll(".request, .request > *").forEach((it) => sizes.observe(it)));
    this.signal.addEventListener("abort", () => sizes.disconnect());
  }

  disarm() {
    clearTimeout(this.#timer);
    this.#armed = false;
    this.update();
    this.#timer = setTimeout(() => {
      this.#armed = true;
      this.update();
    }, ARM_MS);
  }

  get #usable() {
    return this.#armed && !this.#busy && store.status === "live";
  }

  get #form() {
    return new FormData(/** @type {HTMLFormElement} */ (this.find("form")));
  }

  /** @param {Api.Reply} reply */
  async #answer(reply) {
    if (!this.#usable) return;
    [this.#busy, this.#error] = [true, ""];
    this.update();
    const home = /** @type {HTMLElement | null} */ (this.parentElement?.closest("[tabindex]"));
    try {
      const settled = await call("POST /api/questions/{id}", { id: this.question.id }, reply);
      if (document.activeElement === document.body || this.contains(document.activeElement))
        home?.focus({ preventScroll: true });
      store.takeQuestion(settled);
      toast(reply.answers ? "Answered" : reply.allow ? "Allowed" : "Denied");
    } catch (error) {
      [this.#busy, this.#error] = [false, explain(error)];
      if (!this.isConnected) toast(this.#error, { failed: true });
      this.update();
    }
  }

  #deny = () =>
    this.#answer({ allow: false, message: String(this.#form.get("message") ?? "").trim() || null });

  /** Enter in the text box submits, so for a permission that can only refuse. @param {SubmitEvent} event */
  #submit = (event) => {
    event.preventDefault();
    const { asks } = this.question;
    if (!asks.length) return this.#deny();
    const form = this.#form;
    const picked = asks.map((_, index) =>
      [...form.getAll(`pick-${index}`), form.get(`other-${index}`) ?? ""]
        .map(String)
        .filter((it) => it.trim()),
    );
    const missing = asks.find((_, index) => !picked[index].length);
    if (!missing)
      return this.#answer({
        allow: true,
        answers: Object.fromEntries(asks.map((ask, index) => [ask.question, picked[index]])),
      });
    this.#error = `Choose an answer to “${missing.question}”`;
    this.update();
  };

  render() {
    const { kind, asks, plan, tool_input, tool_name, answerable, why_not, session_id, subagent } =
      this.question;
    const off = { "aria-disabled": !this.#usable };
    const agent = store.agent(session_id);
    const tool =
      tool_name &&
      h(
        "div.argument",
        h("span.caption", "tool"),
        h("p", h("b", visible(tool_name)), subagent && h("span.muted", " in a subagent")),
      );
    // A plan can ask for more than its text says, such as commands to allow. That comes first, where
    // a long plan can't push it out of sight.
    const rest = Object.entries(tool_input).filter(([key]) => key !== "plan");
    const shown = plan
      ? [toolInput(Object.fromEntries(rest)), h("div", markdown(visible(plan)))]
      : [tool, toolInput(tool_input)];
    const actions = asks.length
      ? [
          h("button.button.primary", off, "Answer"),
          h("button.button", { type: "button", onclick: this.#deny, ...off }, "Decline"),
        ]
      : [
          h(
            "button.button.primary",
            { type: "button", onclick: () => this.#answer({ allow: true }), ...off },
            kind === "plan" ? "Approve plan" : "Allow",
          ),
          h("button.button", off, "Deny"),
          h("input", {
            type: "text",
            name: "message",
            autocomplete: "off",
            "aria-label": "Reason for denying",
            placeholder: "If you deny, say why",
          }),
        ];
    return h(
      "form.question",
      {
        "aria-label": asks.length ? "Question" : `Request to use ${tool_name ?? "a tool"}`,
        onsubmit: this.#submit,
      },
      asks.length
        ? asks.map((ask, index) => this.#ask(ask, index))
        : (plan || tool_name) &&
            h(
              "div.request",
              { tabindex: 0, role: "group", "aria-label": "The whole request" },
              shown,
            ),
      this.#long && h("p.caption.warn", "This request is long: scroll it to read the rest."),
      h(
        "div.answers.line.wrap",
        answerable
          ? actions
          : [
              agent?.terminal &&
                h(
                  "button.button",
                  { type: "button", onclick: () => jump(agent) },
                  icon("terminal"),
                  "Go to its terminal",
                ),
              h("span.muted", why_not),
            ],
        this.behind > 0 &&
          h("span.caption", `${count(this.behind, "more request")} after this one`),
      ),
      problem(this.#error),
    );
  }

  /** @param {Api.Question["asks"][number]} ask @param {number} index */
  #ask({ question, header, choices, multi_select, free_text }, index) {
    // One answer is either a choice or typed, never both.
    /** @param {{target: HTMLInputElement, currentTarget: HTMLElement}} event */
    const oninput = ({ target, currentTarget }) => {
      for (const other of multi_select ? [] : currentTarget.querySelectorAll("input")) {
        if (other.type === target.type) continue;
        if (other.type === "text") other.value = "";
        else other.checked = false;
      }
    };
    return h(
      "fieldset",
      { oninput, disabled: !this.question.answerable },
      h(
        "legend",
        header && h("span.tag", visible(header)),
        visible(question),
        multi_select && h("span.muted", " (one or more)"),
      ),
      h(
        "div.choices",
        choices.map(({ label, description, preview }) =>
          h(
            "label.choice",
            h("input", {
              type: multi_select ? "checkbox" : "radio",
              name: `pick-${index}`,
              props: { value: label },
            }),
            h(
              "span.grow",
              h("b", visible(label)),
              description && h("small", visible(description)),
              preview && h("pre.code", visible(preview)),
            ),
          ),
        ),
        free_text &&
          h("input.other", {
            type: "text",
            name: `other-${index}`,
            autocomplete: "off",
            "aria-label": "Another answer",
            placeholder: choices.length ? "Something else" : "Your answer",
          }),
      ),
    );
  }
}
customElements.define("hub-question", Question);

/** The oldest of an agent's requests. The rest wait, so that none slides under the pointer. @param {Api.Agent} agent */
export function questionsOf(agent) {
  const [question, ...rest] = agent.group === "finished" ? [] : store.questionsOf(agent);
  return (
    question && h("hub-question", { key: question.id, props: { question, behind: rest.length } })
  );
}
