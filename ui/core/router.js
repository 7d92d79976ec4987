// The address bar is the page's only navigation state: the page, its filters and any open dialog.

import { query } from "./api.js";

const changes = new EventTarget();
const announce = () => changes.dispatchEvent(new Event("change"));

/** @param {() => void} listener @param {AbortSignal} signal */
export function onRoute(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

/** The path's parts, decoded. */
export function segments() {
  return location.pathname
    .split("/")
    .filter(Boolean)
    .map((part) => {
      try {
        return decodeURIComponent(part);
      } catch {
        return part;
      }
    });
}

/** @param {string} name */
export function param(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/** This address with some parameters changed; null removes one. @param {Record<string, unknown>} changed */
export function here(changed = {}) {
  const current = Object.fromEntries(new URLSearchParams(location.search));
  return location.pathname + query({ ...current, ...changed });
}

/** @param {string} url @param {{replace?: boolean}} [options] */
export function go(url, { replace = false } = {}) {
  if (url === here()) return;
  if (replace) history.replaceState(history.state, "", url);
  else history.pushState({ from: here() }, "", url);
  announce();
}

/** Leave for `url`, by a step back if that is where we came from, so that history stays short. @param {string} url */
export function leave(url) {
  if (history.state?.from === url) history.back();
  else go(url, { replace: true });
}

export const links = {
  /** @param {string} id @param {string | null} [message] */
  chat: (id, message) => `/chats/${encodeURIComponent(id)}${query({ message })}`,
  /** @param {string} id */
  trace: (id) => `/chats/${encodeURIComponent(id)}/trace`,
  /** @param {string} id */
  ledger: (id) => `/chats/${encodeURIComponent(id)}/ledger`,
  /** @param {string} id @param {string | null} project */
  task: (id, project) => `/board/${encodeURIComponent(id)}${query({ project })}`,
  /** @param {string} id */
  agent: (id) => here({ session: id }),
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
