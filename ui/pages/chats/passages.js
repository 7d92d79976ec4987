// What a hub chat has streamed and its transcript does not hold yet.

import { store } from "../../core/store.js";
import { prompt, reply } from "./messages.js";

const REDRAW_MS = 50;

/** The turns under way. A new chat's begins before its reader exists. @type {Map<string, Api.ChatEvent>} */
const starts = new Map();
store.on(
  "chat",
  (event) => {
    if (event.type === "start") starts.set(event.session_id, event);
    else if (event.type === "end") starts.delete(event.session_id);
  },
  new AbortController().signal,
);

export class Passages {
  /** @type {{role: "user" | "assistant", text: string}[]} */
  #passages = [];
  /** The messages from before this turn, which can't be its passages. @type {Set<string>} */
  #earlier = new Set();
  #seq = 0;
  #ended = false;
  #timer = 0;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @param {string} sessionId */
  begin(sessionId) {
    const start = starts.get(sessionId);
    if (start) this.take(start, []);
  }

  /** @param {Api.RunStatus} run */
  resume({ state, text, seq }) {
    if (state !== "running" || !text || seq < this.#seq) return;
    if (this.#passages.at(-1)?.role === "assistant") this.#passages.pop();
    this.#passages.push({ role: "assistant", text });
    this.#seq = seq;
    this.#changed();
  }

  /** @param {Api.ChatEvent} event @param {Api.Message[]} messages */
  take({ type, seq, text, opens, prompt: asked }, messages) {
    if (type === "text" && seq <= this.#seq) return;
    this.#seq = seq;
    this.#ended = type === "end";
    const last = this.#passages.at(-1);
    if (type === "start") {
      this.#earlier = new Set(messages.map(({ uuid }) => uuid));
      this.#passages = asked ? [{ role: "user", text: asked }] : [];
    } else if (type === "text") {
      if (opens || last?.role !== "assistant") this.#passages.push({ role: "assistant", text });
      else last.text += text;
    }
    this.#timer ||= setTimeout(() => {
      this.#timer = 0;
      this.#changed();
    }, REDRAW_MS);
  }

  /** @param {Api.Message[]} messages @param {import("./messages.js").Context} context */
  items(messages, context) {
    if (!this.#passages.length) return [];
    const written = messages.filter(({ uuid }) => !this.#earlier.has(uuid));
    // The file is in order, so whatever came before a written passage is written too.
    const caughtUp = this.#passages.findLastIndex(({ role, text }) =>
      role === "user"
        ? written.length > 0
        : written.some(
            (it) =>
              it.role === role &&
              it.blocks.some((block) => block.type === "text" && block.text.includes(text.trim())),
          ),
    );
    const pending = this.#passages.slice(caughtUp + 1);
    // Until the turn ends, a passage's first words may only happen to match an earlier one.
    if (this.#ended) this.#passages = pending;
    return pending.map(({ role, text }) =>
      role === "user" ? prompt({}, null, text) : reply({}, context.agent, null, text),
    );
  }
}
