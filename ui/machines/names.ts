// Which machine a thing is on. The daemon writes `machine:/path` for a folder of another machine,
// and `id@machine` for its sessions.

import { basename } from "../core/format";
import { store } from "../core/store";

export const otherMachines = () => store.machines.value?.machines ?? [];

/** Empty for a folder of this machine. */
export const machineOf = (folder: string | null | undefined) =>
  /^([\w-]+):\//.exec(folder ?? "")?.[1] ?? "";

export const isRemote = ({ session_id }: { session_id: string }) => session_id.includes("@");

/** A folder's name, after its machine's if that is another. */
export function placeName(folder: string | null | undefined) {
  const machine = machineOf(folder);
  return machine ? `${machine}:${basename(folder?.slice(machine.length + 1))}` : basename(folder);
}

export const isLost = ({ reachable, same_as }: Api.Machine) => !reachable && !same_as;
