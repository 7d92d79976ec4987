// One agent on one line of Home.

import { AgentActions, PromptTags } from "../control/actions";
import { basename, count } from "../core/format";
import { go, links } from "../core/router";
import { store } from "../core/store";
import { LinesLink } from "../git/lines";
import { MachineTag, Unreachable } from "../machines/marks";
import { Icon } from "../parts/icons";
import { Dismiss, Gauge, Glyph, Since, StateWord, UnreadMark, nameOf, sentence } from "./agent";
import { Strip } from "./strip";

export const addressOf = (agent: Api.Agent) =>
  agent.has_transcript ? links.chat(agent.session_id) : links.agent(agent.session_id);

export function RowLine({ agent, timeline }: { agent: Api.Agent; timeline?: Api.Timeline }) {
  const { session_id, project, cwd, branch, task, subagents, collisions } = agent;
  const [name, said, label] = [nameOf(agent), sentence(agent), store.labelOf(agent.agent)];
  const peek = ({ target }: MouseEvent) =>
    (target as Element).closest("a, button") || go(links.agent(session_id));
  return (
    <div class="row-line" onClick={peek}>
      <Glyph agent={agent} silent />
      <span class="name line">
        <a class="clip" href={addressOf(agent)} title={name}>
          {name}
        </a>
        {agent.unseen && <UnreadMark />}
        <MachineTag agent={agent} />
      </span>
      <span class="place clip" title={[cwd, branch].filter(Boolean).join(" on ")}>
        {basename(project ?? cwd)}
        {branch && <span class="muted"> · {branch}</span>}
      </span>
      <span class="sentence line">
        <span class="grow clip" title={said}>
          {said.slice(0, 300)}
        </span>
        {!agent.reachable && (
          <span class="tag">
            <Unreachable heard_at={agent.heard_at} />
          </span>
        )}
        <AgentActions agent={agent} small reply />
        <PromptTags agent={agent} />
        {agent.doubt && (
          <a class="tag" href={links.agent(session_id)} title={agent.doubt}>
            inferred
          </a>
        )}
        {collisions.length > 0 && (
          <span
            class="tag warn"
            title={`Another agent has also edited ${collisions.map(({ path }) => path).join(", ")}`}
          >
            <Icon name="warning" />
            {count(collisions.length, "collision")}
          </span>
        )}
        {subagents > 0 && (
          <span class="tag" title={count(subagents, "subagent")}>
            <Icon name="subagent" />
            {subagents}
            <span class="unseen-text"> subagents</span>
          </span>
        )}
        <Dismiss agent={agent} small />
        {agent.reachable && <LinesLink agent={agent} />}
        {task && agent.reachable && (
          <a class="tag" href={links.task(task, project)}>
            {task}
          </a>
        )}
      </span>
      <span class="model clip" title={[label, agent.model].filter(Boolean).join(", ")}>
        {store.modelLabel(agent) ?? label}
      </span>
      <Gauge session={agent} />
      <Strip agent={agent} timeline={timeline} />
      <a class="state" href={links.agent(session_id)} title={agent.reason}>
        <StateWord agent={agent} />
        <Since at={agent.since} />
      </a>
    </div>
  );
}
