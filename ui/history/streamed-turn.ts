// The last turn of a hub chat, put together from its `chat` events and its run.

import { store } from "../core/store";
import { hasText } from "./partial-replies";

type TurnEvent = Pick<Api.ChatEvent, "type" | "seq" | "text" | "opens"> &
  Partial<Pick<Api.ChatEvent, "prompt" | "state">>;

interface Passage {
  role: "user" | "assistant";
  text: string;
}

/** The turns under way. A new chat's begins before its reader exists. */
const starts = new Map<string, Api.ChatEvent>();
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

export class StreamedTurn {
  #events: TurnEvent[] = [];
  /** The messages from before this turn, which can't be its passages. */
  #earlier = new Set<string>();

  constructor(sessionId: string) {
    const start = starts.get(sessionId);
    if (start) this.take(start, []);
  }

  /** After a gap in the events, the turn may be long over. */
  forget() {
    this.#events = [];
  }

  /** A run has its passage from the first word, while later events may be here already. */
  resume({ state, text, seq }: Api.RunStatus) {
    const [first, last] = [this.#events[0], this.#events.at(-1)];
    // What a stopped turn left unwritten now comes with the run.
    if (state !== "running" && last?.type === "end" && last.state !== "finished") this.forget();
    const ofEarlierTurn = first && first.type !== "text" && seq < first.seq;
    if (state !== "running" || !text || ofEarlierTurn) return;
    const before = this.#events.filter((it) => it.seq <= seq);
    const opening = before.findLastIndex((it) => it.opens);
    this.#events = [
      ...(opening < 0 ? before.filter(({ type }) => type === "start") : before.slice(0, opening)),
      { type: "text", seq, text, opens: true },
      ...this.#events.slice(before.length),
    ];
  }

  take(event: Api.ChatEvent, messages: Api.Message[]) {
    if (event.type === "text" && event.seq <= (this.#events.at(-1)?.seq ?? 0)) return;
    if (event.type === "start") {
      this.#earlier = new Set(messages.map(({ uuid }) => uuid));
      this.#events = [];
    }
    this.#events.push(event);
  }

  /** The passages that `messages` lack. */
  unwritten(messages: Api.Message[]) {
    const passages = passagesOf(this.#events);
    if (!passages.length) return [];
    const written = messages.filter(({ uuid }) => !this.#earlier.has(uuid));
    // The file is in order, so whatever came before a written passage is written too.
    const caughtUp = passages.findLastIndex(({ role, text }) =>
      role === "user" ? written.length > 0 : written.some((it) => hasText(it, text)),
    );
    const pending = passages.slice(caughtUp + 1);
    // Until the turn ends, a passage's first words may only happen to match an earlier one.
    if (!pending.length && this.#events.at(-1)?.type === "end")
      this.#events = this.#events.slice(-1);
    return pending;
  }
}

function passagesOf(events: TurnEvent[]) {
  const passages: Passage[] = [];
  for (const { type, text, opens, prompt } of events) {
    const last = passages.at(-1);
    if (type === "start" && prompt) passages.push({ role: "user", text: prompt });
    if (type !== "text") continue;
    if (opens || last?.role !== "assistant") passages.push({ role: "assistant", text });
    else last.text += text;
  }
  return passages;
}
