// What a hub chat has streamed and its transcript does not hold yet.

import { store } from "../../core/store.js";
import { prompt, reply } from "./messages.js";

const REDRAW_MS = 50;

/** The turns under way. A new chat's begins before its reader exists. @type {Map<string, Api.ChatEvent>} */
const starts = new Map();
const always = new AbortController().signal;
store.on(
  "chat",
  (event) => {
    if (event.type === "start") starts.set(event.session_id, event);
    else if (event.type === "end") starts.delete(event.session_id);
  },
  always,
);
store.on("resumed", () => starts.clear(), always);

/** @typedef {Pick<Api.ChatEvent, "type" | "seq" | "text" | "opens"> & {prompt?: string | null}} Told */

export class Passages {
  /** What is known of the last turn, in order. @type {Told[]} */
  #events = [];
  /** The messages from before this turn, which can't be its passages. @type {Set<string>} */
  #earlier = new Set();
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

  /** After a gap, the turn may be long over. */
  forget() {
    this.#events = [];
    this.#changed();
  }

  /** A run has its passage from the first word, while later events may be here already. @param {Api.RunStatus} run */
  resume({ state, text, seq }) {
    const [first] = this.#events;
    const ofEarlierTurn = first && first.type !== "text" && seq < first.seq;
    if (state !== "running" || !text || ofEarlierTurn) return;
    const before = this.#events.filter((it) => it.seq <= seq);
    const opening = before.findLastIndex((it) => it.opens);
    this.#events = [
      ...(opening < 0 ? before.filter(({ type }) => type === "start") : before.slice(0, opening)),
      { type: "text", seq, text, opens: true },
      ...this.#events.slice(before.length),
    ];
    this.#changed();
  }

  /** @param {Api.ChatEvent} event @param {Api.Message[]} messages */
  take(event, messages) {
    if (event.type === "text" && event.seq <= (this.#events.at(-1)?.seq ?? 0)) return;
    if (event.type === "start") {
      this.#earlier = new Set(messages.map(({ uuid }) => uuid));
      this.#events = [];
    }
    this.#events.push(event);
    this.#timer ||= setTimeout(() => {
      this.#timer = 0;
      this.#changed();
    }, REDRAW_MS);
  }

  /** @param {Api.Message[]} messages @param {import("./messages.js").Context} context */
  items(messages, context) {
    const passages = passagesOf(this.#events);
    if (!passages.length) return [];
    const written = messages.filter(({ uuid }) => !this.#earlier.has(uuid));
    // The file is in order, so whatever came before a written passage is written too.
    const caughtUp = passages.findLastIndex(({ role, text }) =>
      role === "user"
        ? written.length > 0
        : written.some(
            (it) =>
              it.role === role &&
              it.blocks.some((block) => block.type === "text" && block.text.includes(text.trim())),
          ),
    );
    const pending = passages.slice(caughtUp + 1);
    // Until the turn ends, a passage's first words may only happen to match an earlier one.
    if (!pending.length && this.#events.at(-1)?.type === "end")
      this.#events = this.#events.slice(-1);
    return pending.map(({ role, text }) =>
      role === "user" ? prompt({}, null, text) : reply({}, context.agent, null, text),
    );
  }
}

/** @param {Told[]} events */
function passagesOf(events) {
  /** @type {{role: "user" | "assistant", text: string}[]} */
  const passages = [];
  for (const { type, text, opens, prompt: asked } of events) {
    const last = passages.at(-1);
    if (type === "start" && asked) passages.push({ role: "user", text: asked });
    if (type !== "text") continue;
    if (opens || last?.role !== "assistant") passages.push({ role: "assistant", text });
    else last.text += text;
  }
  return passages;
}
