// What the user has typed and not yet sent. It outlives navigation and a reload of the tab.

import { type Signal, signal } from "@preact/signals";
import { drafts } from "./stored";

const open = new Map<string, Signal<unknown>>();

/**
 * The draft named `key`, as a signal that all its readers share. Assign a new value to change it,
 * and `empty` to discard it. The key must name all that the draft belongs to, such as its project.
 */
export function draftOf<T>(key: string, empty: T) {
  if (!open.has(key)) {
    const draft = signal<T>(drafts.get(key) ?? empty);
    const blank = JSON.stringify(empty);
    draft.subscribe((value) => drafts.set(key, JSON.stringify(value) === blank ? null : value));
    open.set(key, draft);
  }
  return open.get(key) as Signal<T>;
}

/** `draftOf` for a component. Without `empty`, the draft is a text. */
export function useDraft(key: string): Signal<string>;
export function useDraft<T>(key: string, empty: T): Signal<T>;
export function useDraft(key: string, empty: unknown = "") {
  return draftOf(key, empty);
}
