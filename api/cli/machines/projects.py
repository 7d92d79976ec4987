"""Naming a project of another machine on the command line."""

import os

from agent_hub.api.cli.machines.wording import describe
from agent_hub.api.client import Client
from agent_hub.api.project_client import machine_of
from agent_hub.daemon.core.errors import Invalid, NotFound, Unavailable

_MOST_LISTED = 10


def project_on(machine: str | None, folder: str | None) -> str | None:
    """Turn `--machine` and `--project` into one name for the project.

    Without a folder, it is the project there that has the path of this one, or else its name.
    """
    if machine is None:
        return folder
    client, name = Client(), machine.lower()
    listing = client.get("/api/machines")
    if folder and machine_of(folder):
        if machine_of(folder) != name:
            raise Invalid(f"--project names {machine_of(folder)}, and --machine names {machine}.")
        return folder
    if name == listing["machine"]:
        return folder
    known = next((it for it in listing["machines"] if it["name"] == name), None)
    if known is None:
        raise NotFound(f"No machine is named {machine}. `agent-hub machine list` shows them.")
    if known["same_as"]:
        return project_on(known["same_as"], folder)
    if not known["reachable"]:
        raise Unavailable(describe(known))
    if folder and folder.startswith("/"):
        return f"{name}:{folder}"
    roots = [it["root"] for it in client.get("/api/projects")["projects"] if it["exists"]]
    roots = [root for root in roots if root.startswith(f"{name}:/")]
    here = folder or client.get("/api/caller", cwd=os.getcwd())["project"] or os.getcwd()
    if f"{name}:{here}" in roots:
        return f"{name}:{here}"
    wanted = os.path.basename(here) if folder is None else folder
    namesakes = [root for root in roots if os.path.basename(root) == wanted]
    if len(namesakes) == 1:
        return str(namesakes[0])
    offered = "".join(f"\n  {root}" for root in (namesakes or roots)[:_MOST_LISTED])
    raise Invalid(
        f"{name} has {'several projects' if namesakes else 'no project'} named {wanted}. "
        f"Give its path on that machine with --project.{offered}"
    )
