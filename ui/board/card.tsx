// A task's card, and its owner's live state.

import { AgentActions } from "../control/actions";
import { links } from "../core/router";
import { store } from "../core/store";
import { atDesk } from "../devices/viewer";
import { LinesLink } from "../git/lines";
import { StartButton } from "../launch/start-button";
import { classes } from "../parts/classes";
import { Icon } from "../parts/icons";
import { Glyph, StateWord, nameOf } from "../presence/agent";
import { Cost, isKnown } from "../usage/cost";
import { boardAddress } from "./task-list";
import { Sentence, faultOf } from "./wording";
import "./card.css";

interface Props {
  task: Api.Task;
  lifted: boolean;
  /** The height that it must keep while the pointer holds its column still. */
  size?: Record<string, string | undefined>;
}

export function Card({ task, lifted, size }: Props) {
  const { id, title, error, owner } = task;
  return (
    <article
      class={classes("card", lifted && "lifted")}
      style={size}
      data-id={id}
      aria-label={`${id}: ${title}`}
      tabIndex={-1}
      draggable={!error && atDesk()}
    >
      <div class="line card-head">
        <span class="grow clip">{id}</span>
        {!error && task.kind}
        {!error && <b>{task.priority}</b>}
        <StartButton task={task} />
      </div>
      <a class="card-title" href={boardAddress(task.project, id)} draggable={false}>
        {title}
      </a>
      {error && (
        <p class="card-note bad">
          <Icon name="warning" />
          <Sentence text={faultOf(error)} />
        </p>
      )}
      <Tags task={task} />
      {owner && (
        <div class="owner-line">
          <OwnerLink owner={owner} />
          <OwnerActions owner={owner} small />
        </div>
      )}
      {owner && <LinesLink agent={store.agent(owner.session_id, { fetch: true })} />}
      {owner?.note && <p class="card-note warn">{owner.note}</p>}
    </article>
  );
}

function Tags({ task }: { task: Api.Task }) {
  const { swimlane, epic, labels, owner, overdue } = task;
  const names = [swimlane, epic, ...labels].filter(Boolean);
  if (!names.length && !owner?.orphaned && !overdue && !isKnown(task)) return null;
  return (
    <div class="tags">
      {owner?.orphaned && <span class="tag warn">orphaned</span>}
      {overdue && (
        <span class="tag warn" title={overdue.replace("_", " ")}>
          overdue
        </span>
      )}
      {names.map((name) => (
        <span class="tag">
          <span class="clip">{name}</span>
        </span>
      ))}
      <Cost of={task} />
    </div>
  );
}

export function OwnerActions({ owner, small }: { owner: Api.Owner; small?: boolean }) {
  const agent = store.agent(owner.session_id);
  return agent ? <AgentActions agent={agent} small={small} reply /> : null;
}

/** Leads to the owner's transcript, or to its detail if it has none. */
export function OwnerLink({ owner }: { owner: Api.Owner }) {
  const agent = store.agent(owner.session_id);
  const href = (agent?.has_transcript ? links.chat : links.agent)(owner.session_id);
  return (
    <a class="owner" href={href} draggable={false} title={agent?.activity ?? undefined}>
      <Glyph agent={agent ?? owner} silent />
      <StateWord agent={agent ?? owner} />
      <span class="clip">{agent ? nameOf(agent) : store.labelOf(owner.agent)}</span>
    </a>
  );
}
