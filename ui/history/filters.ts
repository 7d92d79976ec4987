// The filters of the list of chats, which live in the address.

import { query } from "../core/api";
import { param } from "../core/router";

/** Those that apply only while there are words to search for. `chat` is the one chat to search. */
export const SEARCH_FILTERS = ["kind", "since", "until", "sort", "chat"] as const;

export function filters() {
  const q = param("q").trim() && param("q");
  const [kind, since, until, sort, chat] = SEARCH_FILTERS.map((name) => q && param(name));
  return { q, project: param("project"), agent: param("agent"), kind, since, until, sort, chat };
}

/** An address that keeps the list's filters. */
export const listed = (path: string, more?: Record<string, unknown>) =>
  path + query({ ...filters(), ...more });
