"""Run the scenarios against the agents' real binaries. `make agents` runs this."""

import importlib
import os
import subprocess
import sys

import click

from tests.agents import hub_chat, results, scenarios
from tests.rig import binaries


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(results.AGENTS))
@click.option("--mode", type=click.Choice(list(results.MODES)), help="Only without or with setup.")
@click.option("--newest", is_flag=True, help="Install and try the newest versions. Record nothing.")
@click.option("--accept", is_flag=True, help="Record a cell that got worse, unless it failed.")
@click.option("--chat", is_flag=True, help="Only the hub chat of each agent that speaks ACP.")
def main(agents, mode, newest, accept, chat):
    """Run the scenarios, and record the results unless a cell failed or got worse."""
    broken = []
    for agent in agents or results.AGENTS:
        driver = importlib.import_module(f"tests.agents.drivers.{agent}").DRIVER
        if newest:
            os.environ[binaries.version_variable(agent)] = _newest(driver.package())
        if agent in hub_chat.SHELL_TOOLS and not mode:
            click.echo(f"{agent} in a hub chat")
            try:
                hub_chat.run(agent)
            except (AssertionError, RuntimeError) as error:
                broken.append(f"{agent} in a hub chat: {error!r}")
        for each in [] if chat else [mode] if mode else results.MODES:
            title = f"{agent} {results.MODES[each]}"
            click.echo(title)
            try:
                run = results.Run(*scenarios.run(driver, each == "setup", _show))
            except (AssertionError, subprocess.SubprocessError) as error:
                broken.append(f"{title}: {error}")
                continue
            recorded = None if accept else results.load(agent).get(each)
            found = list(results.regressions(run, recorded))
            broken += (f"{title}, version {run.version}: {text}" for text in found)
            if not found and binaries.version_variable(agent) not in os.environ:
                results.save(agent, each, run)
    sys.exit("\n".join(broken) or None)


def _newest(package):
    environment = os.environ | {"PATH": binaries.search_path("node")}
    command = ["npm", "view", package, "dist-tags.latest"]
    return subprocess.check_output(command, env=environment, text=True).strip()


def _show(name, cell):
    click.echo(f"  {name:18} {cell.grade:13} {cell.shown}  {cell.reason}".rstrip())


main()
