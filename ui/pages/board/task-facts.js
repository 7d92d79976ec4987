// The side of a task's dialog: its status, owner and frontmatter, and who made it.

import { call } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { clock } from "../../core/format.js";
import { links } from "../../core/router.js";
import { attempt, facts } from "../../parts/feedback.js";
import { field, select } from "../../parts/filters.js";
import { icon } from "../../parts/icons.js";
import { ownerLink } from "./card.js";
import { who } from "./task-tabs.js";

/** @param {Api.TaskDetail} task @param {Api.Column[]} columns @param {Api.HistorySummary} [summary] */
export function taskFacts(task, columns, summary) {
  const { owner, project } = task;
  /** @param {string[]} ids */
  const tasks = (ids) =>
    ids.map((id) =>
      h(
        "div",
        h("a.link", { href: links.task(id, project) }, id),
        task.waiting_on.includes(id) && " (open)",
      ),
    );
  const release = () => attempt(call("POST /api/board/release", { project }, { task_id: task.id }));
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => {
    target.dispatchEvent(
      new CustomEvent("move-task", { bubbles: true, detail: { task, to: target.value } }),
    );
    target.value = task.status; // until the daemon says that it has moved
  };
  const statuses = columns.map(({ status, label }) => ({ value: status, label }));
  return h(
    "aside.task-side",
    field(
      "Status",
      select({ value: task.status, onchange, disabled: Boolean(task.error) }, statuses),
    ),
    task.overdue && h("p.warn", task.overdue),
    owner &&
      h(
        "div.field",
        h("span", "Owner"),
        ownerLink(owner),
        owner.note &&
          h(
            "p.warn",
            owner.note,
            owner.release_at && ` That is due at ${clock(owner.release_at)}.`,
          ),
        owner.releasable && h("button.button", { onclick: release }, "Release now"),
      ),
    facts([
      ["Kind", task.kind],
      ["Priority", task.priority],
      ["Appetite", task.appetite],
      ["Swimlane", task.swimlane],
      ["Epic", task.epic],
      ["Labels", task.labels.join(", ")],
      ["Assignee", task.assignee],
      ["Depends on", tasks(task.depends_on)],
      ["Blocked by", tasks(task.blocked_by)],
      [
        "References",
        [...task.references, task.external_ref].filter(Boolean).map((it) => h("div", it)),
      ],
      ["Created", task.created],
      ["Started", task.started],
      ["Completed", task.completed],
      ["Created by", summary && who(summary.created_by, summary.executor, summary.initiator)],
      ["Contributors", (summary?.contributors ?? []).map((actor) => h("div", who(actor)))],
      ...Object.entries(task.extra).map(
        ([name, value]) =>
          /** @type {[string, string]} */ ([
            name,
            typeof value === "string" ? value : JSON.stringify(value),
          ]),
      ),
    ]),
    h(
      "div.field",
      task.origin_session
        ? h(
            "a.button",
            { href: links.chat(task.origin_session) },
            icon("chat"),
            "Open originating chat",
          )
        : [
            h(
              "button.button",
              { disabled: true, "aria-describedby": "no-origin" },
              icon("chat"),
              "Open originating chat",
            ),
            h("p.caption", { id: "no-origin" }, task.no_origin_reason),
          ],
    ),
    h("p.caption.verbatim", task.path),
  );
}
