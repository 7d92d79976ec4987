// The pieces that show an agent. Each state has a shape and a word of its own, beside its colour,
// and only the shapes of a running process are filled.

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { basename, clock, compact, duration, now, words } from "../core/format.js";
import { store } from "../core/store.js";
import { attempt, copy, toast } from "./feedback.js";

/** @typedef {Pick<Api.Agent, "lifecycle"> & Partial<Pick<Api.Agent, "unseen" | "waiting_for">>} Standing */

export const STRIP_HOURS = 3;
const CONTEXT_HIGH = 75;
const CONTEXT_FULL = 90;

/** @param {string} selector @param {number} r */
const circle = (selector, r, more = {}) => h(selector, { cx: 8, cy: 8, r, ...more });
/** @param {string} selector @param {string} d */
const path = (selector, d) => h(selector, { d });

/** @type {Record<Api.Lifecycle, import("../core/dom.js").Content>} */
const SHAPES = {
  waiting: [
    path(
      "path.solid",
      "M6.9 1.1a1.6 1.6 0 0 1 2.2 0l5.8 5.8a1.6 1.6 0 0 1 0 2.2l-5.8 5.8a1.6 1.6 0 0 1-2.2 0L1.1 9.1a1.6 1.6 0 0 1 0-2.2z",
    ),
    path("path.cut", "M8 4.8v3.6M8 11v.1"),
  ],
  failed: [
    path(
      "path.solid",
      "M6.9 2.1a1.3 1.3 0 0 1 2.2 0l6.1 10.4a1.3 1.3 0 0 1-1.1 2H1.9a1.3 1.3 0 0 1-1.1-2z",
    ),
    path("path.cut", "M8 6v3.2M8 11.8v.1"),
  ],
  working: [
    circle("circle.faint", 5.8),
    path("path", "M8 2.2A5.8 5.8 0 0 1 13.8 8"),
    circle("circle.solid", 2.6),
  ],
  idle: circle("circle.solid", 3.6),
  unknown: circle("circle", 5, { "stroke-dasharray": "1 2.93" }),
  ended: h("rect", { x: 4, y: 4, width: 8, height: 8, rx: 1.5, "stroke-width": 1.3 }),
  dead: path("path", "m4.5 4.5 7 7m0-7-7 7"),
};
const UNSEEN_SHAPE = [circle("circle.solid", 6.5), path("path.cut", "m5.2 8.2 2 2 3.6-4.2")];

/** @param {Standing} agent */
export const stateClass = ({ lifecycle, unseen }) => `is-${lifecycle}${unseen ? " is-unseen" : ""}`;

/** `silent` is for a glyph that stands beside its word. @param {Standing} agent */
export function glyph(agent, { silent = false } = {}) {
  const shape = agent.lifecycle === "idle" && agent.unseen ? UNSEEN_SHAPE : SHAPES[agent.lifecycle];
  const name = silent
    ? { "aria-hidden": true }
    : { role: "img", "aria-label": words(agent.lifecycle) };
  return h(
    "span.glyph",
    { class: stateClass(agent), ...name },
    h("svg", { viewBox: "0 0 16 16" }, shape),
  );
}

/** @param {Standing} agent */
export const stateWord = (agent) =>
  h("span.state-word", { class: stateClass(agent) }, words(agent.lifecycle));

/** @param {Api.Agent} agent */
export function nameOf(agent) {
  const place = basename(agent.worktree ?? agent.cwd);
  return agent.title || (place ? `${store.labelOf(agent.agent)} in ${place}` : agent.session_id);
}

/** The question if blocked, the action if working, the result if done. @param {Api.Agent} agent */
export function sentence({ lifecycle, activity, last_reply, reason }) {
  if (lifecycle === "dead" || lifecycle === "unknown") return reason;
  // A reply is Markdown, and a row has room for its words alone.
  const result = last_reply?.replace(/\*\*|`+|^#+ /gm, "");
  return ((lifecycle === "idle" || lifecycle === "ended") && result) || activity || reason;
}

export const unreadMark = () =>
  h("span.unread", {
    role: "img",
    "aria-label": "Unread",
    title: "Finished since you last looked",
  });

/** The time since `at`, which keeps counting. @param {number} at */
export function since(at) {
  return at > 0 && h("time", { "data-since": at }, duration(now() - at));
}

/** Advance every `since` on the page. */
export function tick() {
  for (const time of document.querySelectorAll("time")) {
    const text = time.dataset.since && duration(now() - Number(time.dataset.since));
    if (text && time.firstChild && time.firstChild.nodeValue !== text)
      time.firstChild.nodeValue = text;
  }
}

/** @param {Pick<Api.Agent, "context_pct" | "used_tokens" | "context_window">} session */
export function tokens({ used_tokens, context_window }) {
  if (used_tokens == null) return "";
  return `${compact(used_tokens)}${context_window ? ` of ${compact(context_window)}` : ""} tokens`;
}

/** @param {Pick<Api.Agent, "context_pct" | "used_tokens" | "context_window">} session */
export function gauge(session) {
  const used = session.context_pct;
  return h(
    "span.gauge",
    {
      class: used != null && (used >= CONTEXT_FULL ? "full" : used >= CONTEXT_HIGH && "high"),
      title: `Context: ${tokens(session) || "not known"}`,
    },
    h("span.unseen-text", "Context "),
    h("i", { vars: { used: `${used ?? 0}%` } }),
    used == null ? "N/A" : `${Math.round(used)}%`,
  );
}

/** An agent's last hours. @param {Api.Agent} agent @param {Api.Timeline | undefined} timeline */
export function strip(agent, timeline) {
  if (!timeline) return h("span.strip");
  const [end, whole, spans] = [
    timeline.now,
    STRIP_HOURS * 3600,
    timeline.sessions[agent.session_id] ?? [],
  ];
  const totals = [...Map.groupBy(spans, (span) => span.lifecycle)].map(
    ([lifecycle, own]) =>
      `${lifecycle} ${duration(own.reduce((sum, span) => sum + span.end - span.start, 0))}`,
  );
  const label = `Since ${clock(end - whole)}: ${totals.join(", ") || "nothing seen"}`;
  const percent = (/** @type {number} */ seconds) => `${((100 * seconds) / whole).toFixed(1)}%`;
  return h(
    "span.strip",
    { role: "img", "aria-label": label, title: label },
    spans.map((span) =>
      h("i", {
        class: `is-${span.lifecycle}`,
        vars: { from: percent(span.start - end + whole), length: percent(span.end - span.start) },
      }),
    ),
  );
}

export function stripLegend() {
  const marks = ["working", "waiting", "idle"].map((name) =>
    h("span", h("i", { class: `is-${name}` }), name),
  );
  return h("p.legend", `Last ${STRIP_HOURS} hours:`, marks);
}

/** @type {WeakSet<Api.Agent>} */
const reported = new WeakSet();

/** Tell the daemon that the user is looking at this agent. @param {Api.Agent} agent */
export function markSeen(agent) {
  if (!agent.unseen || document.hidden || reported.has(agent)) return;
  reported.add(agent);
  call("POST /api/sessions/{id}/seen", { id: agent.session_id }).catch(() => {}); // it stays unread
}

/** @param {Api.Agent} agent */
export function jump(agent) {
  const done = call("POST /api/sessions/{id}/jump", { id: agent.session_id }).then(
    ({ terminal, attached }) =>
      toast(
        attached
          ? `Your tmux now shows pane ${terminal.pane}`
          : `Pane ${terminal.pane} is selected. Attach to its tmux server to see it.`,
      ),
  );
  return attempt(done);
}

/** @param {Api.Agent} agent */
export const copyResume = ({ resume_command }) =>
  resume_command ? copy(resume_command, "the resume command") : false;
