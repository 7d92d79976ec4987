"""What to tell the user when ssh fails: the cause, and what to run."""

import re

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.machines.link import LinkDown
from agent_hub.watchers.links.ssh.target import Target

_CHANGED_KEY = re.compile("IDENTIFICATION HAS CHANGED|REVOKED HOST KEY")
_REFUSED_LOGIN = re.compile(r"Permission denied \(|Too many authentication failures")
# What ssh adds after the line that names the cause.
_AFTERWORD = re.compile(r"kex_exchange_identification|Connection closed by UNKNOWN|channel \d+: ")


class LoginRefused(LinkDown):
    """The server would count another try against this user."""


class NoCredentials(LoginRefused):
    """The host is the right one, and wants something that the hub does not have."""


def ssh_failure(target: Target, errors: str) -> LinkDown:
    """Explain why ssh ended before it had logged in, from what it printed."""
    host, login = target.destination, target.login_hint()
    if _CHANGED_KEY.search(errors):
        return LoginRefused(
            f"The host key of {host}, or of a jump host, is not the one that ssh knows. "
            f"Find out why before you go on: `{login}` shows the details."
        )
    if "Host key verification failed" in errors:
        return LoginRefused(
            f"ssh does not know the host key of {host}, or of a jump host. "
            f"Run `{login}` once, and check the fingerprint that it shows."
        )
    if _REFUSED_LOGIN.search(errors):
        return NoCredentials(
            f"{host}, or a jump host, refused the login. {last_words(errors)}"
            "The hub can't type a password or a passphrase. "
            "Load your key with `ssh-add`, or install it with `ssh-copy-id`. Then run "
            "`agent-hub machine add` again, which tells the hub of your ssh-agent. If the host "
            "always asks for a password or a code, give it a ControlMaster in your ssh config, "
            f"and log in with `{login}`."
        )
    return LinkDown(f"ssh can't reach {host}. {last_words(errors)}Try `{login}`.")


def too_slow(target: Target, errors: str) -> LinkDown:
    return LinkDown(
        f"The login to {target.destination} did not finish in time. {last_words(errors)}"
        f"`{target.login_hint('true')}` must work without asking anything."
    )


def last_words(errors: str) -> str:
    """Quote the end of a program's complaint, with a space after it, or give nothing."""
    lines = [line.strip() for line in errors.splitlines() if line.strip()]
    causes = [line for line in lines if not _AFTERWORD.match(line)] or lines
    return f"It says: {one_line(' '.join(causes[-2:]), 300).rstrip('.')}. " if causes else ""
