// The machine that a new chat starts on. It follows from the project, so choosing one chooses that.

import { call } from "../core/api";
import { basename } from "../core/format";
import { useResource } from "../core/hooks";
import { store } from "../core/store";
import { Field, Select } from "../parts/filters";
import { isLost, machineOf, otherMachines } from "./names";

/** The agents that are installed on a project's machine. */
export function useAdapters(project: string) {
  const machine = machineOf(project);
  const remote = useResource(
    async () => (machine ? (await call("GET /api/adapters", { machine })).adapters : undefined),
    [machine],
  );
  return machine ? remote : store.adapters;
}

const projectsOn = (machine: string) =>
  (store.projects.value ?? []).filter((root) => machineOf(root) === machine);

function whyNot(machine: Api.Machine) {
  if (isLost(machine)) return "unreachable";
  if (machine.access !== "control") return "allows no start";
  return projectsOn(machine.name).length ? "" : "has no project";
}

export function MachineChoice(props: { project: string; onChange: (project: string) => void }) {
  const { project, onChange } = props;
  if (!otherMachines().length) return null;
  const others = otherMachines()
    .filter(({ same_as }) => !same_as)
    .map((it) => ({
      value: it.name,
      label: whyNot(it) ? `${it.name} (${whyNot(it)})` : it.name,
      disabled: Boolean(whyNot(it)),
    }));
  const own = { value: "", label: store.machines.value?.machine, disabled: !projectsOn("").length };
  function choose(machine: string) {
    const roots = projectsOn(machine);
    onChange(roots.find((root) => basename(root) === basename(project)) ?? roots[0]);
  }
  return (
    <Field label="Machine">
      <Select value={machineOf(project)} options={[own, ...others]} onChange={choose} />
    </Field>
  );
}
