"""Installing and removing the two git hooks.

Each is a short shell script. A hook that was there is kept beside it under another name, and the
script runs it. If the `agent-hub` program goes away, the script runs the kept hook alone, so a
stale path neither blocks a commit nor skips the project's checks.
"""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from agent_hub.daemon.core.errors import Conflict, HubError, Unavailable
from agent_hub.watchers.git.reading import GitRefused, checkout_of, git, git_path
from agent_hub.watchers.system.files import read_bytes, write_atomically

KEPT_SUFFIX = ".before-agent-hub"
_SIGNATURE = "# Written by `agent-hub hooks install --git`."
_MAX_SCRIPT_BYTES = 1024 * 1024
_SHELL = re.compile(r"#![ \t]*(\S*/(?:env[ \t]+)?(?:sh|bash|dash|ash|ksh)(?:[ \t]+-\w+)?)\s*")
_NEEDS_TRUE_PATH = re.compile(r'BASH_SOURCE|readlink|realpath|\$\{?0\}?"?\s+"?\$\{?[@*]')
_PROGRAM = re.compile(r"^hub=(.+)$", re.MULTILINE)

_HEAD = """\
#!/bin/sh
{signature} `agent-hub hooks uninstall --git` takes it out.
# The project's own hook, if it has one, is this file's name plus {suffix}.
hub={program}
{home}"""
_BODIES = {
    "pre-commit": """\
[ -x "$0{suffix}" ] || exit 0
set -- {kept} "$@"
[ -x "$hub" ] && exec "$hub" githook pre-commit -- "$@"
exec "$@"
""",
    # HEAD is read first of all, as the next commit may be only moments behind.
    "post-commit": """\
sha=$(git rev-parse HEAD)
[ -x "$hub" ] && "$hub" githook post-commit "$sha"
[ -x "$0{suffix}" ] || exit 0
exec {kept} "$@"
""",
}


def install(
    folder: Path, program: str, *, hub_home: str | None = None, dry_run: bool = False
) -> list[str]:
    """Put both hooks where git looks for them, in every worktree. Returns what was done."""
    said, checkout = [], checkout_of(folder)
    for hook in _hooks(checkout):
        foreign = os.path.lexists(hook) and not _is_ours(hook)
        script = _script(hook.name, program, hub_home, hook if foreign else _kept(hook))
        if not foreign and _text(hook) == script and os.access(hook, os.X_OK):
            said.append(f"{hook} is up to date.")
            continue
        said.append(f"{'Would write' if dry_run else 'Wrote'} {hook}.")
        if foreign:
            said.append(f"The hook that was there still runs, as {_kept(hook).name}.")
            if _is_tracked(hook):
                said.append("Git tracks that hook: commit both of these files, or neither.")
        if not dry_run:
            try:
                said += _write(hook, script, keep=foreign)
            except OSError as error:
                raise Unavailable(f"Can't write {hook}: {error.strerror}.") from None
    return said + _warnings(checkout)


def uninstall(folder: Path, *, dry_run: bool = False) -> list[str]:
    """Take our hooks out, and put the kept ones back. Returns what was done."""
    said = []
    for hook in filter(_is_ours, _hooks(checkout_of(folder))):
        restore = os.path.lexists(_kept(hook))
        if restore:
            said.append(f"{'Would restore' if dry_run else 'Restored'} the project's own {hook}.")
        else:
            said.append(f"{'Would remove' if dry_run else 'Removed'} {hook}.")
        try:
            if not dry_run:
                os.replace(_kept(hook), hook) if restore else hook.unlink()
        except OSError as error:
            raise Unavailable(f"Can't change {hook}: {error.strerror}.") from None
    return said or ["This repository has none of Agent Hub's git hooks."]


def faults(folder: Path) -> list[str] | None:
    """Say what is wrong with a repository's hooks. None if they were never installed there."""
    try:
        hooks = list(_hooks(checkout_of(folder)))
        default = Path(git_path(folder, "config")).with_name("hooks")
    except HubError:
        return None
    if not any(_is_ours(hook) or os.path.lexists(_kept(hook)) for hook in hooks):
        if any(_is_ours(default / name) for name in _BODIES):
            return [f"core.hooksPath now points away from the hooks in {default}."]
        return None
    return [fault for hook in hooks if (fault := _fault(hook))]


def _fault(hook: Path) -> str | None:
    if not _is_ours(hook):
        return f"{hook} is missing, or another program has replaced it."
    if not os.access(hook, os.X_OK):
        return f"{hook} is not executable, so git skips it."
    named = _PROGRAM.search(_text(hook))
    try:
        program = shlex.split(named[1])[0] if named else ""
    except (ValueError, IndexError):
        program = ""
    return None if os.access(program, os.X_OK) else f"{hook} calls {program!r}, which is gone."


def _hooks(checkout: str) -> Iterator[Path]:
    """Worktrees share one folder of hooks, unless `core.hooksPath` is relative."""
    listed = git(checkout, "worktree", "list", "--porcelain").split("\n")
    others = [line.removeprefix("worktree ") for line in listed if line.startswith("worktree ")]
    checkouts = [checkout, *(other for other in others if os.path.exists(f"{other}/.git"))]
    for folder in dict.fromkeys(Path(git_path(each, "hooks")).resolve() for each in checkouts):
        yield from (folder / name for name in _BODIES)


def _warnings(checkout: str) -> list[str]:
    try:
        scope, _, path = git(checkout, "config", "--show-scope", "core.hooksPath").partition("\t")
    except GitRefused:  # it is not set
        return []
    if scope in ("global", "system") and path.startswith(("/", "~")):
        return ["core.hooksPath is shared by all your repositories, so these hooks run in all."]
    if Path(git_path(checkout, "hooks")).is_relative_to(checkout):
        return ["core.hooksPath is inside the checkout. The hooks name this machine's paths."]
    return []


def _write(hook: Path, script: str, *, keep: bool) -> list[str]:
    if hook.parent.exists() and not hook.parent.is_dir():
        raise Conflict(f"core.hooksPath is {hook.parent}, which is no folder: hooks are off here.")
    hook.parent.mkdir(parents=True, exist_ok=True)
    said, kept = [], _kept(hook)
    # Written first, so that a full disk can't leave the project's hook moved aside and unused.
    fresh = hook.with_name(f".{hook.name}.agent-hub")
    write_atomically(fresh, os.fsencode(script), mode=0o755)
    if keep:
        # Another installer has replaced our script since it kept this one.
        if os.path.lexists(kept) and (_text(kept) != _text(hook) or not _text(hook)):
            names = (Path(f"{kept}.{number}") for number in range(1, 10_000))
            backup = kept.rename(next(name for name in names if not os.path.lexists(name)))
            said.append(f"An earlier hook, which no longer ran, is now {backup.name}.")
        os.replace(hook, kept)
    os.replace(fresh, hook)
    return said


def _script(name: str, program: str, hub_home: str | None, own: Path) -> str:
    home = f'[ -n "$AGENT_HUB_HOME" ] || export AGENT_HUB_HOME={shlex.quote(hub_home or "")}\n'
    return (_HEAD + _BODIES[name]).format(
        signature=_SIGNATURE,
        suffix=KEPT_SUFFIX,
        program=shlex.quote(program),
        home=home if hub_home else "",
        kept=_launcher(_text(own)),
    )


def _launcher(own: str) -> str:
    """Give the shell words that run the kept hook.

    Husky's and many other shell hooks find their work by their own name, and under another one
    silently do nothing. So their shell reads the kept file while `$0` is the hook's old path.
    That would mislead one that resolves `$0`, runs it again, or compares it with BASH_SOURCE.
    """
    first_line = own.partition("\n")[0]
    if shell := _SHELL.fullmatch(first_line):
        interpreter = shlex.join(shell[1].split())
    elif own and not own.startswith("#!") and "\0" not in own:
        interpreter = "/bin/sh"  # as git runs a script without a first line
    else:
        return f'"$0{KEPT_SUFFIX}"'
    if _NEEDS_TRUE_PATH.search(own):
        return f'{interpreter} "$0{KEPT_SUFFIX}"'
    return f"""{interpreter} -c '. "$0{KEPT_SUFFIX}"' "$0\""""


def _kept(hook: Path) -> Path:
    return hook.with_name(hook.name + KEPT_SUFFIX)


def _is_ours(hook: Path) -> bool:
    return _text(hook).startswith(f"#!/bin/sh\n{_SIGNATURE}")


def _is_tracked(hook: Path) -> bool:
    try:
        return bool(git(hook.parent, "ls-files", "--", hook.name))
    except GitRefused:  # the folder is in no checkout
        return False


def _text(hook: Path) -> str:
    try:
        return os.fsdecode(read_bytes(hook, _MAX_SCRIPT_BYTES))
    except (OSError, HubError):
        return ""
