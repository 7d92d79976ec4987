// Who looks at the page: the user at the desk, or a paired device. The daemon enforces what a
// device may do, and the page only leaves out what would be refused.

import { effect } from "@preact/signals";
import { call } from "../core/api";
import { Resource } from "../core/resource";
import { store } from "../core/store";

/** Whether the page came through a tunnel or a proxy. Only then can it be a device's. */
export const away = location.protocol === "https:";

const viewer = new Resource(() => call("GET /api/viewer"));

export const thisDevice = () => viewer.value?.device;
/** Whether everything is allowed. Until the daemon has said so, it is not. */
export const atDesk = () => !away || thisDevice() === null;
export const mayReply = () => atDesk() || thisDevice()?.access === "reply";

export function watchViewer() {
  if (!away) return;
  navigator.serviceWorker?.register("/static/service-worker.js", { scope: "/" }).catch(() => {});
  // A phone drops its connections while it sleeps, and does not always say so.
  document.addEventListener("visibilitychange", () => document.hidden || store.reconnect());
  addEventListener("online", () => store.reconnect());
  effect(() => {
    if (store.status.value === "live") queueMicrotask(viewer.load);
  });
  // A device that was revoked keeps nothing of what it showed.
  effect(() => {
    if (store.status.value !== "unauthorized" || !thisDevice()) return;
    location.replace("/");
    sessionStorage.clear();
  });
}
