// The chats of the sessions that touched a task. The owner's opens first.

import { go, here, links, param } from "../core/router";
import { Reader } from "../history/reader";
import { Select } from "../parts/filters";
import { sessionName } from "./who";

export function Transcript({ task: { sessions, last_owner, owner } }: { task: Api.TaskDetail }) {
  const id = sessions.includes(param("chat")) ? param("chat") : (last_owner ?? sessions.at(-1));
  if (!id) return <p class="muted">No agent has worked on this task yet.</p>;
  const role = owner ? " (owner)" : " (last owner)";
  const options = sessions.map((value) => ({
    value,
    label: sessionName(value) + (value === last_owner ? role : ""),
  }));
  return (
    <>
      <div class="line">
        <Select
          class="grow"
          aria-label="Session"
          value={id}
          options={options}
          onChange={(chat) => go(here({ chat }), { replace: true })}
        />
        <a class="button" href={links.chat(id)}>
          Open in Chats
        </a>
      </div>
      <Reader key={id} sessionId={id} />
    </>
  );
}
