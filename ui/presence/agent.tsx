// The pieces that show an agent. Each state has a shape and a word of its own, beside its colour,
// and only the shapes of a running process are filled.

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { call } from "../core/api";
import { basename, compact, duration, now, plain, visible, words } from "../core/format";
import { store } from "../core/store";
import { attempt, copy, toast } from "../core/toast";
import { atDesk, mayReply } from "../devices/viewer";
import { isRemote } from "../machines/names";
import { classes } from "../parts/classes";

type Standing = Pick<Api.Agent, "lifecycle"> & Partial<Pick<Api.Agent, "unseen" | "reachable">>;
type Usage = Pick<Api.Agent, "context_pct" | "used_tokens" | "context_window">;

const CONTEXT_HIGH = 75;
const CONTEXT_FULL = 90;

const circle = (r: number, name?: string) => <circle class={name} cx={8} cy={8} r={r} />;
const path = (d: string, name?: string) => <path class={name} d={d} />;

const SHAPES: Record<Api.Lifecycle | "unseen", () => ComponentChildren> = {
  waiting: () => [
    path(
      "M6.9 1.1a1.6 1.6 0 0 1 2.2 0l5.8 5.8a1.6 1.6 0 0 1 0 2.2l-5.8 5.8a1.6 1.6 0 0 1-2.2 0L1.1 9.1a1.6 1.6 0 0 1 0-2.2z",
      "solid",
    ),
    path("M8 4.8v3.6M8 11v.1", "cut"),
  ],
  failed: () => [
    path(
      "M6.9 2.1a1.3 1.3 0 0 1 2.2 0l6.1 10.4a1.3 1.3 0 0 1-1.1 2H1.9a1.3 1.3 0 0 1-1.1-2z",
      "solid",
    ),
    path("M8 6v3.2M8 11.8v.1", "cut"),
  ],
  working: () => [circle(5.8, "faint"), path("M8 2.2A5.8 5.8 0 0 1 13.8 8"), circle(2.6, "solid")],
  idle: () => circle(3.6, "solid"),
  unseen: () => [circle(6.5, "solid"), path("m5.2 8.2 2 2 3.6-4.2", "cut")],
  unknown: () => <circle cx={8} cy={8} r={5} stroke-dasharray="1 2.93" />,
  ended: () => <rect x={4} y={4} width={8} height={8} rx={1.5} stroke-width={1.3} />,
  dead: () => path("m4.5 4.5 7 7m0-7-7 7"),
};

export const stateClass = ({ lifecycle, unseen, reachable }: Standing) =>
  classes(`is-${lifecycle}`, unseen && "is-unseen", reachable === false && "is-unreachable");

/** `silent` is for a glyph that stands beside its word. */
export function Glyph({ agent, silent = false }: { agent: Standing; silent?: boolean }) {
  const shape = SHAPES[agent.lifecycle === "idle" && agent.unseen ? "unseen" : agent.lifecycle];
  const name = silent
    ? { "aria-hidden": true }
    : { role: "img" as const, "aria-label": words(agent.lifecycle) };
  return (
    <span class={`glyph ${stateClass(agent)}`} {...name}>
      <svg viewBox="0 0 16 16">{shape()}</svg>
    </span>
  );
}

export const StateWord = ({ agent }: { agent: Standing }) => (
  <span class={`state-word ${stateClass(agent)}`}>{words(agent.lifecycle)}</span>
);

export function nameOf(agent: Api.Agent) {
  const place = basename(agent.worktree ?? agent.cwd);
  const title = plain(agent.title ?? "");
  return title || (place ? `${store.labelOf(agent.agent)} in ${place}` : agent.session_id);
}

/** The question if blocked, the action if working, the result if done. */
export function sentence(agent: Api.Agent) {
  const { lifecycle, activity, last_reply, reason } = agent;
  // With parallel calls, the activity may name another call than the one that the buttons answer.
  const request = store.questionOf(agent);
  if (request?.summary) return request.plan ? plain(request.summary) : visible(request.summary);
  if (lifecycle === "dead" || lifecycle === "unknown") return reason;
  const done = (lifecycle === "idle" || lifecycle === "ended") && last_reply;
  return activity || (done && plain(done)) || reason;
}

export const UnreadMark = () => (
  <span class="unread" role="img" aria-label="Unread" title="Finished since you last looked" />
);

/** The shell advances this each second while the daemon answers. */
export const ticks = signal(0);

/** The time since `at`, which keeps counting. */
export function Since({ at }: { at: number }) {
  return at > 0 ? <time>{duration(Math.max(ticks.value, now()) - at)}</time> : null;
}

export function tokens({ used_tokens, context_window }: Usage) {
  if (used_tokens == null) return "";
  return `${compact(used_tokens)}${context_window ? ` of ${compact(context_window)}` : ""} tokens`;
}

export function Gauge({ session }: { session: Usage }) {
  const used = session.context_pct;
  const level = used != null && (used >= CONTEXT_FULL ? "full" : used >= CONTEXT_HIGH && "high");
  return (
    <span class={classes("gauge", level)} title={`Context: ${tokens(session) || "not known"}`}>
      <span class="unseen-text">Context </span>
      <i style={{ "--used": `${used ?? 0}%` }} />
      {used == null ? "N/A" : `${Math.round(used)}%`}
    </span>
  );
}

const reported: WeakSet<Api.Agent> = new WeakSet();

/** Tell the daemon that the user is looking at this agent. */
export function markSeen(agent: Api.Agent) {
  if (!agent.unseen || !agent.reachable || !mayReply() || document.hidden || reported.has(agent))
    return;
  reported.add(agent);
  call("POST /api/sessions/{id}/seen", { id: agent.session_id }).catch(() => {}); // it stays unread
}

export function jump(agent: Api.Agent) {
  // Only a terminal of the user's can run the ssh that leads there.
  if (isRemote(agent))
    return copy(`agent-hub jump ${agent.session_id}`, "the command that takes you there");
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

/** Takes a session that can't be checked off the live list. */
export function Dismiss({ agent, small = false }: { agent: Api.Agent; small?: boolean }) {
  if (agent.lifecycle !== "unknown" || !agent.reachable || !atDesk()) return null;
  const dismiss = () => attempt(call("POST /api/sessions/{id}/dismiss", { id: agent.session_id }));
  return (
    <button
      class={small ? "tag" : "button"}
      title="Take it off the live list. Nothing is stopped or deleted."
      data-decides
      onClick={dismiss}
    >
      Dismiss
    </button>
  );
}

export const copyResume = ({ resume_command }: Api.Agent) =>
  resume_command ? copy(resume_command, "the resume command") : false;
