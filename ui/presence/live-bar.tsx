// The live agents, as chips along the foot of every page.

import { useRef } from "preact/hooks";
import { links } from "../core/router";
import { useSteady } from "../core/steady";
import { store } from "../core/store";
import { classes } from "../parts/classes";
import { Glyph, nameOf, sentence } from "./agent";

export function LiveBar() {
  const steady = useSteady(".chips");
  const live = store.agents.value.filter(({ group }) => group !== "finished");
  const chips = steady.arrange(live.map(({ session_id }) => ({ key: session_id })));
  // A chip's width depends on their number, so newcomers wait while the bar is held.
  const shown = useRef(0);
  if (!steady.held) shown.current = chips.length;
  return (
    <div class="live-bar" {...steady.handlers}>
      {chips.length ? (
        <ul class="chips" aria-label="Live agents">
          {chips.slice(0, shown.current).map(({ key }) => (
            <li key={key}>
              <Chip agent={store.agent(key)} />
            </li>
          ))}
        </ul>
      ) : (
        store.ready.value && <p class="muted no-chips">No live agents</p>
      )}
    </div>
  );
}

function Chip({ agent }: { agent: Api.Agent | undefined }) {
  if (!agent) return null;
  return (
    <a
      class={classes("chip", agent.group, !agent.reachable && "is-unreachable")}
      href={links.agent(agent.session_id)}
      title={`${nameOf(agent)}\n${sentence(agent)}`}
    >
      <Glyph agent={agent} />
      <span class="clip">{nameOf(agent)}</span>
    </a>
  );
}
