// A task's card, and its owner's live state.

import { h } from "../../core/dom.js";
import { links } from "../../core/router.js";
import { store } from "../../core/store.js";
import { glyph, nameOf, stateWord } from "../../parts/agent.js";
import { icon } from "../../parts/icons.js";

/** @param {Api.Task} task @param {string} href @param {import("../../core/dom.js").Attributes} attributes */
export function card(task, href, attributes) {
  const { id, error, owner } = task;
  return h(
    "article.card",
    {
      ...attributes,
      "data-id": id,
      "aria-label": `${id}: ${task.title}`,
      tabindex: -1,
      draggable: String(!error),
    },
    h("div.line.card-head", h("span.grow.clip", id), !error && [task.kind, h("b", task.priority)]),
    h("a.card-title", { href, draggable: "false" }, task.title),
    error && h("p.card-note.bad", icon("warning"), faultOf(error)),
    tags(task),
    owner && ownerLink(owner),
    owner?.note && h("p.card-note.warn", owner.note),
  );
}

/** @param {Api.TaskFault} fault */
export function faultOf({ line, message }) {
  return line ? `Line ${line}: ${message}` : message;
}

/** @param {Api.Task} task */
function tags({ swimlane, epic, labels, owner, overdue }) {
  const names = [swimlane, epic, ...labels].filter(Boolean);
  return (
    (names.length > 0 || owner?.orphaned || overdue) &&
    h(
      "div.tags",
      owner?.orphaned && h("span.tag.warn", "orphaned"),
      overdue && h("span.tag.warn", { title: overdue }, "overdue"),
      names.map((name) => h("span.tag", h("span.clip", name))),
    )
  );
}

/** Leads to the owner's transcript, or to its detail if it has none. @param {Api.Owner} owner */
export function ownerLink(owner) {
  const agent = store.agent(owner.session_id);
  const href = agent?.has_transcript ? links.chat(owner.session_id) : links.agent(owner.session_id);
  return h(
    "a.owner",
    { href, draggable: "false", title: agent?.activity },
    glyph(agent ?? owner, { silent: true }),
    stateWord(agent ?? owner),
    h("span.clip", agent ? nameOf(agent) : store.labelOf(owner.agent)),
  );
}
