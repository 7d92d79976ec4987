// The address bar is the page's only navigation state: the page, its filters and any open dialog.

import { signal } from "@preact/signals";
import { query } from "./api";

/** The current address. A component that reads it, or any function below, follows its changes. */
export const address = signal(location.pathname + location.search);

function announce() {
  address.value = location.pathname + location.search;
}

const current = () => new URL(location.origin + address.value);

/** The path's parts, decoded. */
export function segments() {
  return current()
    .pathname.split("/")
    .filter(Boolean)
    .map((part) => {
      try {
        return decodeURIComponent(part);
      } catch {
        return part;
      }
    });
}

export function param(name: string) {
  return current().searchParams.get(name) ?? "";
}

/** This address with some parameters changed; null removes one. */
export function here(changed: Record<string, unknown> = {}) {
  const { pathname, searchParams } = current();
  return pathname + query({ ...Object.fromEntries(searchParams), ...changed });
}

export function go(url: string, { replace = false } = {}) {
  if (url === here()) return;
  if (replace) history.replaceState(history.state, "", url);
  else history.pushState({ from: here() }, "", url);
  announce();
}

/** Leave for `url`, by a step back if that is where we came from, so that history stays short. */
export function leave(url: string) {
  if (history.state?.from === url) history.back();
  else go(url, { replace: true });
}

export const links = {
  chat: (id: string, message?: string | null) =>
    `/chats/${encodeURIComponent(id)}${query({ message })}`,
  trace: (id: string) => `/chats/${encodeURIComponent(id)}/trace`,
  ledger: (id: string) => `/chats/${encodeURIComponent(id)}/ledger`,
  task: (id: string, project: string | null) =>
    `/board/${encodeURIComponent(id)}${query({ project })}`,
  agent: (id: string) => here({ session: id, request: null }),
};

addEventListener("popstate", announce);
addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
  if (!link?.href || link.target || modified || event.defaultPrevented) return;
  if (link.origin !== location.origin || link.pathname.startsWith("/api/")) return;
  event.preventDefault();
  go(link.pathname + link.search, { replace: link.hasAttribute("data-replace") });
});
