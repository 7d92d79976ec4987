"""The other machines that this hub shows."""

from agent_hub.api.http.caller import require_user
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.machines.model import Machine, MachineList, NewMachine

routes = Routes()


@routes.get("/api/machines", access=Access.READ, forwards=False)
async def machines(call: ApiCall) -> MachineList:
    """List the other machines, and whether each answers."""
    known = call.hub.machines
    return MachineList(machine=known.name, machines=[] if call.link else known.listed())


@routes.post("/api/machines")
async def add_machine(call: ApiCall, body: NewMachine) -> Machine:
    """Add a machine that `ssh` reaches, and answer once its hub has."""
    await require_user(call, "add a machine")
    return await call.hub.machines.add(body)


@routes.delete("/api/machines/{name}")
async def remove_machine(call: ApiCall, name: str) -> Machine:
    """Stop showing a machine. Its hub and its agents go on."""
    await require_user(call, "remove a machine")
    return await call.hub.machines.remove(name)
