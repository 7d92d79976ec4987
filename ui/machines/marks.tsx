// The small pieces that name a machine, or say that it does not answer.

import { here } from "../core/router";
import { Icon } from "../parts/icons";
import { Since } from "../presence/agent";
import "./machines.css";
import { isLost, machineOf, otherMachines } from "./names";

// Names such as build-box-01 differ at their end, so a long one is shortened before that.
const KEPT_END = 3;

const machinesLink = () => here({ machines: 1 });

/** An agent's machine, where there is more than one. */
export function MachineTag({ agent }: { agent: Api.Agent }) {
  if (!agent.machine || !otherMachines().length) return null;
  return (
    <span class="tag machine-tag" title={`On the machine ${agent.machine}`}>
      <span class="clip">{agent.machine.slice(0, -KEPT_END)}</span>
      {agent.machine.slice(-KEPT_END)}
    </span>
  );
}

/** `unreachable for 3 min`, which keeps counting. */
export const Unreachable = ({ heard_at }: { heard_at: number | null }) => (
  <span>unreachable{heard_at != null && [" for ", <Since at={heard_at} />]}</span>
);

/** The daemon's words, with the commands in them as code. */
export const Advice = ({ text }: { text: string }) => (
  <>{text.split("`").map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>
);

/** Says that what is shown of an agent is out of date, if it is. */
export const OutOfDate = ({ agent }: { agent: Api.Agent }) =>
  agent.reachable ? null : <LastHeard name={agent.machine} heard_at={agent.heard_at} />;

/** The same for what is shown of a project. */
export function ProjectOutOfDate({ project }: { project: string }) {
  const machine = otherMachines().find(({ name }) => name === machineOf(project));
  return machine && isLost(machine) ? <LastHeard {...machine} /> : null;
}

const LastHeard = ({ name, heard_at }: { name: string | null; heard_at: number | null }) => (
  <p class="notice warn out-of-date">
    <Icon name="warning" />
    <span>
      <b>{name}</b> is <Unreachable heard_at={heard_at} />. This is what it last said.{" "}
      <a class="link" href={machinesLink()}>
        See why
      </a>
    </span>
  </p>
);

/** Opens the list of machines, and counts those that do not answer. */
export function MachinesButton() {
  const others = otherMachines().filter(({ same_as }) => !same_as);
  const lost = others.filter(isLost).length;
  if (!otherMachines().length) return null;
  const [number, word] = lost ? [lost, "unreachable"] : [others.length + 1, "machines"];
  return (
    <a
      class={`tag machines-button${lost ? " warn" : ""}`}
      href={machinesLink()}
      title="Machines"
      aria-label={`${number} ${word}`}
    >
      <Icon name={lost ? "warning" : "machine"} />
      <span>
        {number}
        <span class="wide-only"> {word}</span>
      </span>
    </a>
  );
}

/** Names the machines that a merged list lacks. */
export function Missing({ missing }: { missing?: Record<string, string> }) {
  const names = Object.keys(missing ?? {});
  if (!names.length) return null;
  return (
    <p class="list-note" title={Object.values(missing ?? {}).join("\n")}>
      <a class="link" href={machinesLink()}>
        Nothing from {names.slice(0, 5).join(", ")}
        {names.length > 5 && ` and ${names.length - 5} more`}
      </a>
      , which could not be asked.
    </p>
  );
}
