// A ledger's entries: one by one, or as an outline by section with a child under its parent.

import { h } from "../core/dom.js";
import { links } from "../core/router.js";

/** @import {Content} from "../core/dom.js" */

/** @param {{question: string, answer: string}} entry @param {Content} id @param {Content} [note] */
export function decision({ question, answer }, id, note) {
  return h(
    "div.decision",
    id,
    h("p", h("span.muted", question), " ", h("b.verbatim", answer), " ", note),
  );
}

/** @param {Api.SessionLedger} ledger */
export function outline({ session_id, entries, rounds }) {
  const messages = new Map(rounds.flatMap(({ ids, uuid }) => ids.map((id) => [id, uuid])));
  const children = Map.groupBy(entries, ({ parent }) => parent);
  const ids = new Set(entries.map(({ id }) => id));
  /** @param {Api.SessionLedger["entries"]} list @returns {Content} */
  const branch = (list) =>
    list.length > 0 &&
    h(
      "ul",
      list.map((entry) => {
        const id = h("a.tag", { href: links.chat(session_id, messages.get(entry.id)) }, entry.id);
        const note = entry.parent && h("span.caption", `refines ${entry.parent}`);
        return h(
          "li",
          { key: entry.id },
          decision(entry, id, note),
          branch(children.get(entry.id) ?? []),
        );
      }),
    );
  const roots = Map.groupBy(
    entries.filter(({ parent }) => !ids.has(parent)),
    ({ section }) => section,
  );
  return h(
    "div.outline",
    [...roots].map(([section, list]) =>
      h("section", { key: section }, h("h3.mono", section), branch(list)),
    ),
  );
}
