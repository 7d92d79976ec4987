// What stands behind a task's tabs: commits and their diffs, decisions, history and transcripts.

import { Resource, call } from "../../core/api.js";
import { View, h } from "../../core/dom.js";
import { fullDate, moment, when, words } from "../../core/format.js";
import { go, here, links, param } from "../../core/router.js";
import { store } from "../../core/store.js";
import { nameOf } from "../../parts/agent.js";
import { loading, problem } from "../../parts/feedback.js";
import { select } from "../../parts/filters.js";
import { icon } from "../../parts/icons.js";
import { outline } from "../../parts/outline.js";
import { rendered } from "../../parts/rendered.js";
import "../chats/reader.js";

/** @param {string} id @param {string} [fallback] */
function sessionName(id, fallback = id) {
  const agent = store.agent(id, { fetch: true });
  return agent ? nameOf(agent) : fallback;
}

/** @param {Api.Actor} actor @param {Api.Executor | null} [executor] @param {Api.Actor | null} [initiator] */
export function who(actor, executor, initiator) {
  if (actor.type !== "agent" || !actor.id) return h("b", words(actor.label));
  const details = [
    executor?.adapter,
    executor?.model,
    initiator && `for the ${initiator.label}`,
  ].filter(Boolean);
  return [
    h("a.link", { href: links.agent(actor.id) }, sessionName(actor.id, actor.label)),
    details.length > 0 && h("span.muted", ` (${details.join(", ")})`),
  ];
}

/** @param {Api.TaskHistory | undefined} found @param {Api.Column[]} columns */
export function history(found, columns) {
  if (!found) return loading();
  if (!found.events.length) return h("p.muted", "The hub has seen no change to this task yet.");
  const label = (/** @type {string | null} */ status) =>
    columns.find((it) => it.status === status)?.label;
  return [
    h(
      "ol.log",
      found.events
        .toReversed()
        .map((event) =>
          h(
            "li",
            h("time.muted", { title: fullDate(event.at) }, moment(event.at)),
            h(
              "p.grow",
              who(event.actor, event.executor),
              " ",
              deed(event, label),
              event.reason && event.type !== "created" && h("span.muted", ` · ${event.reason}`),
            ),
          ),
        ),
    ),
    found.count > found.events.length &&
      h("p.muted", `The newest ${found.events.length} of ${found.count} events.`),
  ];
}

/** @param {Api.TaskEvent} event @param {(status: string | null) => string | undefined} label */
function deed(event, label) {
  switch (event.type) {
    case "created":
      return "created the task";
    case "status":
      return `${event.forced ? "forced" : "moved"} it from ${label(event.from)} to ${label(event.to)}`;
    case "edit": {
      const [before, after] = [event.old_value, event.new_value].map(
        (it) => [it].flat().join(", ") || "nothing",
      );
      return `changed the ${event.field}${event.field === "body" ? "" : ` from “${before}” to “${after}”`}`;
    }
    case "worklog":
      return `logged: ${event.text}`;
    case "commit":
      return ["committed ", h("code", event.sha?.slice(0, 7)), ` ${event.subject ?? ""}`];
    case "handover":
      return "took the task over";
  }
}

/** @param {Api.SessionLedger[]} ledgers */
export function decisions(ledgers) {
  const decided = ledgers.filter(({ entries }) => entries.length);
  if (!decided.length)
    return h(
      "p.muted",
      "No decisions yet. Each question that you answer in one of this task's sessions shows here.",
    );
  return decided.map((ledger) =>
    h(
      "section.stack",
      h(
        "h3",
        h("a.link", { href: links.ledger(ledger.session_id) }, sessionName(ledger.session_id)),
      ),
      outline(ledger),
    ),
  );
}

/** @param {Api.TaskDetail} task */
export function transcript({ sessions }) {
  const id = sessions.includes(param("chat")) ? param("chat") : sessions.at(-1);
  if (!id) return h("p.muted", "No agent has worked on this task yet.");
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => go(here({ chat: target.value }), { replace: true });
  return [
    h(
      "div.line",
      select(
        { value: id, onchange, class: "grow", "aria-label": "Session" },
        sessions.map((value) => ({ value, label: sessionName(value) })),
      ),
      h("a.button", { href: links.chat(id) }, "Open in Chats"),
    ),
    h("hub-reader", { key: id, props: { sessionId: id } }),
  ];
}

/** @param {Api.TaskDetail} task */
export function commits({ id, project, commits: made }) {
  if (!made.length) {
    return h(
      "p.muted",
      "No commits yet. After ",
      h("code", "agent-hub hooks install --git"),
      ", each commit by the task's owner shows here.",
    );
  }
  return made.toReversed().map(({ sha, subject, files, at }) =>
    h(
      "section.commit",
      { key: sha },
      h(
        "h3.line",
        icon("commit"),
        h("span.grow", subject),
        h("code.muted", sha.slice(0, 7)),
        at && h("time.muted", when(at)),
      ),
      files.map((file) => {
        const open = param("sha") === sha && param("file") === file;
        const href = here(open ? { sha: null, file: null } : { sha, file });
        return [
          h(
            "a.commit-file",
            { key: file, href, "data-replace": true, "aria-expanded": open },
            icon("chevron"),
            h("code", file),
          ),
          open && h("hub-diff", { key: file, props: { params: { id, project, sha, file } } }),
        ];
      }),
    ),
  );
}

class Diff extends View {
  params = { id: "", project: "", sha: "", file: "" };
  #diff = new Resource(() => call("GET /api/board/task/{id}/diff", this.params), this.update);

  start() {
    this.#diff.load();
  }

  render() {
    const found = this.#diff.value;
    if (!found) return problem(this.#diff.error) || loading();
    return [
      h(
        "p.line.caption",
        found.added != null && h("span.good", `+${found.added}`),
        found.removed != null && h("span.bad", `−${found.removed}`),
        found.truncated && "Only the start of this diff is shown.",
      ),
      rendered({ kind: "diff", text: found.diff, language: found.file }),
    ];
  }
}
customElements.define("hub-diff", Diff);
