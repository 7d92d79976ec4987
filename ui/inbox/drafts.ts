// What the user has ticked and typed for each request. A draft outlives its request, so that no
// words are lost when that is answered elsewhere, or comes back after a restart of the daemon.

import { signal } from "@preact/signals";
import { draftOf } from "../core/drafts";
import { store } from "../core/store";

export interface Picks {
  labels: string[];
  text: string;
}

export interface Draft {
  session_id: string;
  summary: string;
  note: string;
  /** By the place of the question in its request. */
  picks: Record<number, Picks>;
}

export const NO_PICKS: Picks = { labels: [], text: "" };

const drafts = draftOf<Record<string, Draft>>("answers", {});

/** The request whose answer is under way. News that it has left may come first. */
export const sending = signal("");

export const draftFor = ({ id, session_id, summary }: Api.Question): Draft =>
  drafts.value[id] ?? { session_id, summary, note: "", picks: {} };

export function changeDraft(question: Api.Question, changed: Partial<Draft>) {
  drafts.value = { ...drafts.value, [question.id]: { ...draftFor(question), ...changed } };
}

export function discardDraft(id: string) {
  const { [id]: _, ...rest } = drafts.value;
  drafts.value = rest;
}

/** The typed text of each request that left without it. */
export function unsentDrafts() {
  const open = store.questions.value;
  return Object.entries(drafts.value)
    .filter(([id]) => open && id !== sending.value && !open.some((it) => it.id === id))
    .map(([id, { session_id, summary, note, picks }]) => {
      const texts = [note, ...Object.values(picks).map(({ text }) => text)];
      return { id, session_id, summary, text: texts.filter((it) => it.trim()).join("\n") };
    })
    .filter(({ text }) => text);
}
