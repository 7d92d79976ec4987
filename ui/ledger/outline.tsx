// A ledger's entries by section, with a child under its parent.

import { links } from "../core/router";
import { classes } from "../parts/classes";
import { Amend } from "./amend";
import "./ledger.css";

type Entry = Api.SessionLedger["entries"][number];

/** With `onAmended`, each decision that is in force can be amended. */
export function Outline(props: { ledger: Api.SessionLedger; onAmended?: () => unknown }) {
  const { session_id, entries, rounds } = props.ledger;
  const messages = new Map(rounds.flatMap(({ ids, uuid }) => ids.map((id) => [id, uuid])));
  const successors = new Map(entries.map(({ id, supersedes }) => [supersedes, id]));
  const children = Map.groupBy(entries, ({ parent }) => parent);

  function item(entry: Entry) {
    const { id, question, answer, parent, supersedes } = entry;
    const [message, successor] = [messages.get(id), successors.get(id)];
    const notes = [
      parent && `refines ${parent}`,
      supersedes && `${message ? "supersedes" : "amends"} ${supersedes}`,
      successor && `superseded by ${successor}`,
    ].filter(Boolean);
    return (
      <li key={id}>
        <div
          class={classes("ledger-entry", successor && "superseded")}
          role="group"
          aria-label={id}
        >
          <a class="tag" href={message ? links.chat(session_id, message) : undefined}>
            {id}
          </a>
          <p>
            <span class="muted">{question}</span> <b class="verbatim">{answer}</b>{" "}
            <span class="caption">{notes.join(", ")}</span>
          </p>
          {props.onAmended && (
            <Amend
              sessionId={session_id}
              id={id}
              answer={answer}
              successor={successor}
              onAmended={props.onAmended}
            />
          )}
        </div>
        {children.has(id) && <ul>{children.get(id)?.map(item)}</ul>}
      </li>
    );
  }

  return (
    <div class="outline">
      {[...Map.groupBy(children.get("") ?? [], ({ section }) => section)].map(
        ([section, roots]) => (
          <section key={section}>
            <h3 class="mono">{section}</h3>
            <ul>{roots.map(item)}</ul>
          </section>
        ),
      )}
    </div>
  );
}
