// What happened to a task, the newest first.

import { fullDate, moment } from "../core/format";
import { LogText } from "./overview";
import { labelOf } from "./task-list";
import { Who } from "./who";
import { Sentence, fieldName } from "./wording";

export function History({ history, columns }: { history: Api.TaskHistory; columns: Api.Column[] }) {
  const { events, count } = history;
  if (!events.length) return <p class="muted">The hub has seen no change to this task yet.</p>;
  return (
    <>
      <ol class="log">
        {events.toReversed().map((event) => (
          <li>
            <time class="muted" title={fullDate(event.at)}>
              {moment(event.at)}
            </time>
            <p class="grow">
              <Who actor={event.actor} executor={event.executor} /> {deed(event, columns)}
              {event.reason && event.type !== "created" && (
                <span class="muted">
                  {" · "}
                  <Sentence
                    text={event.reason === "claim_next" ? "the next ready task" : event.reason}
                  />
                </span>
              )}
            </p>
          </li>
        ))}
      </ol>
      {count > events.length && (
        <p class="muted">
          The newest {events.length} of {count} events.
        </p>
      )}
    </>
  );
}

function deed(event: Api.TaskEvent, columns: Api.Column[]) {
  switch (event.type) {
    case "created":
      return "created the task";
    case "status":
      return `${event.forced ? "forced" : "moved"} it from ${labelOf(columns, event.from)} to ${labelOf(columns, event.to)}`;
    case "edit": {
      const [before, after] = [event.old_value, event.new_value].map(
        (it) => [it].flat().join(", ") || "nothing",
      );
      const values = event.field === "body" ? "" : ` from “${before}” to “${after}”`;
      return `changed the ${fieldName(event.field ?? "task")}${values}`;
    }
    case "worklog":
      return (
        <>
          logged: <LogText text={event.text ?? ""} />
        </>
      );
    case "commit":
      return (
        <>
          committed <code>{event.sha?.slice(0, 7)}</code> {event.subject}
        </>
      );
    case "handover":
      return "took the task over";
  }
}
