// The last hours of every agent's states, shared by the views that draw strips.

import { Resource, call } from "../core/api.js";
import { store } from "../core/store.js";
import { STRIP_HOURS } from "./agent.js";

const REFRESH_MS = 60_000;
const AFTER_CHANGE_MS = 2000;

/** Keep the timeline fresh for as long as `view` is on the page. @param {import("../core/dom.js").View} view */
export function followTimeline(view) {
  const timeline = new Resource(
    () => call("GET /api/presence/timeline", { hours: STRIP_HOURS }),
    view.update,
  );
  let timer = 0;
  const soon = () => {
    timer ||= setTimeout(() => {
      timer = 0;
      if (!view.signal.aborted && !document.hidden) timeline.load();
    }, AFTER_CHANGE_MS);
  };
  store.on("agent", soon, view.signal);
  store.on("resumed", timeline.load, view.signal);
  view.every(REFRESH_MS, () => store.status === "live" && timeline.load());
  timeline.load();
  return timeline;
}
