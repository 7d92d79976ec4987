// Names whoever did something to a task.

import { words } from "../core/format";
import { links } from "../core/router";
import { store } from "../core/store";
import { nameOf } from "../presence/agent";

export function sessionName(id: string, fallback = id) {
  const agent = store.agent(id, { fetch: true });
  return agent ? nameOf(agent) : fallback;
}

interface Props {
  actor: Api.Actor;
  executor?: Api.Executor | null;
  initiator?: Api.Actor | null;
}

export function Who({ actor, executor, initiator }: Props) {
  if (actor.type !== "agent" || !actor.id) return <b>{words(actor.label)}</b>;
  const details = [
    executor?.adapter,
    executor?.model,
    initiator && `for the ${initiator.label}`,
  ].filter(Boolean);
  return (
    <>
      <a class="link" href={links.agent(actor.id)}>
        {sessionName(actor.id, actor.label)}
      </a>
      {details.length > 0 && <span class="muted"> ({details.join(", ")})</span>}
    </>
  );
}
