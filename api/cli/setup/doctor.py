import importlib
import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import asdict

import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.cli.setup import checks
from agent_hub.api.cli.setup.checks import Finding
from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.system.home import Home


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Say what is watched and what is wrong. Exits with 1 if anything is."""
    findings = sorted(_findings(Home.find()), key=lambda finding: not finding.ok)
    well = all(finding.ok for finding in findings)
    if as_json:
        print_json({"ok": well, "findings": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            say(f"{'ok' if finding.ok else 'WRONG':<6} {finding.subject:<10} {finding.message}")
    sys.exit(0 if well else 1)


def _findings(home: Home) -> Iterator[Finding]:
    for module in pkgutil.iter_modules(checks.__path__):
        try:
            yield from importlib.import_module(f"{checks.__name__}.{module.name}").check(home)
        except (HubError, OSError) as error:
            yield Finding(module.name, f"It could not be checked: {error}")
