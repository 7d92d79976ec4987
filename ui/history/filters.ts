// The filters of the list of chats, which live in the address.

import { query } from "../core/api";
import { param } from "../core/router";

export const filters = () => ({
  q: param("q").trim() && param("q"),
  project: param("project"),
  agent: param("agent"),
});

/** An address that keeps the list's filters. */
export const listed = (path: string, more?: Record<string, unknown>) =>
  path + query({ ...filters(), ...more });
