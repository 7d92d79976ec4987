// The machines and what is wrong with them, over whichever page is open: `?machines=1`.

import { count } from "../core/format";
import { here, leave } from "../core/router";
import { store } from "../core/store";
import { Command, IconButton, Problem } from "../parts/feedback";
import { Modal } from "../parts/modal";
import { Advice, Unreachable } from "./marks";
import { isLost, otherMachines } from "./names";

const ACCESS: Partial<Record<Api.Access, string>> = {
  presence: "shares only states",
  read: "can only be read",
  reply: "takes only answers and replies",
};

const close = () => leave(here({ machines: null }));

export function MachineList() {
  const own = store.machines.value?.machine;
  const live = Map.groupBy(
    store.agents.value.filter(({ group }) => group !== "finished"),
    ({ machine }) => machine,
  );
  const agents = (name: string) => count(live.get(name)?.length ?? 0, "agent");
  const lostFirst = otherMachines().toSorted((a, b) => Number(isLost(b)) - Number(isLost(a)));
  return (
    <Modal kind="drawer" label="Machines" dismiss={close}>
      <header class="sheet-head">
        <h2 class="grow">Machines</h2>
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <div class="sheet-body" tabIndex={0} autofocus>
        <Problem error={store.machines.error} />
        <ul class="machines">
          {own && (
            <li>
              <div class="line">
                <b class="grow clip">{own}</b>
                <span class="tag">this machine</span>
              </div>
              <p class="muted">{agents(own)}</p>
            </li>
          )}
          {lostFirst.map((it) => (
            <Entry key={it.name} machine={it} agents={agents(it.name)} />
          ))}
        </ul>
        <section>
          <h3 class="caption">To add a machine that you reach with ssh</h3>
          <Command text="agent-hub machine add NAME --ssh DEST" />
        </section>
      </div>
    </Modal>
  );
}

function Entry({ machine, agents }: { machine: Api.Machine; agents: string }) {
  const { name, link, ssh, version, access, problem, same_as } = machine;
  const facts = [
    same_as ? `the same hub as ${same_as}` : agents,
    ssh ? `ssh ${ssh.destination}` : link,
    version && `version ${version}`,
    version && ACCESS[access],
  ];
  return (
    <li>
      <div class="line">
        <b class="grow clip">{name}</b>
        {isLost(machine) ? (
          <span class="tag warn">
            <Unreachable heard_at={machine.heard_at} />
          </span>
        ) : (
          !same_as && <span class="tag good">reachable</span>
        )}
      </div>
      <p class="muted">{facts.filter(Boolean).join(" · ")}</p>
      {problem && (
        <p>
          <Advice text={problem} />
        </p>
      )}
    </li>
  );
}
