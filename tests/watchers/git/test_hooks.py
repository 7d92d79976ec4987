import sys
from pathlib import Path

import pytest

from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.git.hooks import faults, install, uninstall

PROGRAM = str(Path(sys.executable).with_name("agent-hub"))
NOTE = 'echo "$(basename "$0")" >> ../ran'


def snapshot(folder):
    return {file.name: (file.read_bytes(), file.lstat().st_mode) for file in folder.iterdir()}


def ran(repo):
    log = repo.path.parent / "ran"
    names = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return names


def test_existing_hooks_still_run_and_come_back_as_they_were(repo):
    repo.script(".git/hooks/pre-commit", NOTE)
    repo.script("shared", NOTE, shell="")
    (repo.path / ".git/hooks/post-commit").symlink_to("../../shared")
    before = snapshot(repo.path / ".git/hooks")
    assert "Would write" in install(repo.path, PROGRAM, dry_run=True)[0]
    assert snapshot(repo.path / ".git/hooks") == before

    install(repo.path, PROGRAM)
    installed = snapshot(repo.path / ".git/hooks")
    assert all("up to date" in line for line in install(repo.path, PROGRAM))
    uninstall(repo.path, dry_run=True)
    assert snapshot(repo.path / ".git/hooks") == installed != before
    repo.commit()
    assert ran(repo) == ["pre-commit", "post-commit"]

    uninstall(repo.path)
    assert "none of" in uninstall(repo.path)[0]
    assert snapshot(repo.path / ".git/hooks") == before


@pytest.mark.parametrize(
    ("shell", "body"),
    [
        ("#!/bin/sh -e\n", "false; true"),
        ("#!/usr/bin/env bash\n", '[[ "${BASH_SOURCE[0]}" != "$0" ]] || exit 1'),
        ("#!/bin/bash\n", "[[ $0 != */pre-commit ]]"),
        ("#!/bin/sh\n", '[ -n "$BASH_VERSION" ] || exec bash "$0" "$@"; exit 1'),
        ("#!/bin/sh\n", '! grep -q "this very [f]ile" "$(realpath "$0")"  # this very file'),
        ("", "realpath . > /dev/null; exit 1"),
        (f"#!{sys.executable}\n", "raise SystemExit(1)"),
    ],
)
def test_a_hook_that_refused_before_refuses_after(repo, shell, body):
    repo.script(".git/hooks/pre-commit", body, shell)
    for _ in ("before", "after"):
        refused = repo.run("git", "commit", "--allow-empty", "-m", "x")
        assert (refused.returncode, refused.stderr) == (1, "")
        install(repo.path, PROGRAM)


def test_a_hook_that_cannot_start_is_named(repo):
    repo.script(".git/hooks/pre-commit", "", "#!/no/such/program\n")
    install(repo.path, PROGRAM)
    refused = repo.run("git", "commit", "--allow-empty", "-m", "x")
    assert refused.returncode == 1
    assert refused.stderr.startswith("agent-hub: Can't run the pre-commit hook .git/hooks/pre-")


def test_a_hook_that_was_switched_off_stays_off(repo):
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    install(repo.path, PROGRAM)
    assert repo.commit()


def test_a_relative_hooks_path_is_served_in_every_worktree(repo):
    # Laid out as husky does it: a stub that finds its work from its own name and folder.
    repo.script(".husky/_/pre-commit", '. "$(dirname "$0")/h"', "#!/usr/bin/env sh\n")
    repo.write(".husky/_/h", 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")"')
    repo.commit({".husky/pre-commit": NOTE})
    repo.git("config", "core.hooksPath", ".husky/_")
    side = repo.worktree("side")
    said = install(repo.path / ".husky", PROGRAM)
    assert "inside the checkout" in said[-1]
    assert sum("Git tracks that hook" in line for line in said) == 2
    for checkout in (repo, side):
        assert "agent-hub" in (checkout.path / ".husky/_/post-commit").read_text()
        checkout.git("commit", "--allow-empty", "-m", "x")
        assert ran(repo) == ["pre-commit"]
    assert not (repo.path / ".git/hooks/post-commit").exists()
    uninstall(side.path)
    assert repo.status() == side.status() == []


def test_from_a_worktree_the_shared_hooks_are_written(repo):
    repo.commit()
    assert len(install(repo.worktree("side").path, PROGRAM)) == 2
    assert faults(repo.path) == []
    assert (repo.path / ".git/hooks/post-commit").exists()


def test_a_hooks_path_of_all_repositories_is_pointed_out(repo):
    repo.git("config", "--global", "core.hooksPath", "~/hooks")
    assert "all your repositories" in install(repo.path, PROGRAM)[-1]
    assert (repo.path.parent / "hooks/post-commit").exists()


def test_a_program_that_is_gone_blocks_nothing_and_skips_nothing(repo):
    repo.script(".git/hooks/pre-commit", NOTE)
    assert faults(repo.path) is None
    install(repo.path, "/it's gone/agent-hub")
    repo.commit()
    assert ran(repo) == ["pre-commit"]
    assert ["it's gone/agent-hub" in fault for fault in faults(repo.path)] == [True, True]
    install(repo.path, PROGRAM)
    assert faults(repo.path) == []
    repo.git("config", "core.hooksPath", "elsewhere")
    assert "points away" in faults(repo.path)[0]


def test_no_hook_is_lost_when_another_installer_overwrites_ours(repo):
    repo.script(".git/hooks/pre-commit", "# first")
    install(repo.path, PROGRAM)
    repo.script(".git/hooks/pre-commit", "# second")
    assert "replaced it" in faults(repo.path)[0]
    install(repo.path, PROGRAM)
    uninstall(repo.path)
    assert "second" in (repo.path / ".git/hooks/pre-commit").read_text()
    assert "first" in (repo.path / ".git/hooks/pre-commit.before-agent-hub.1").read_text()


def test_where_there_can_be_no_hooks_it_says_why(repo, tmp_path):
    with pytest.raises(HubError, match="not in a git checkout"):
        install(tmp_path, PROGRAM)
    repo.git("config", "core.hooksPath", str(repo.write("a file", "")))
    with pytest.raises(HubError, match="hooks are off"):
        install(repo.path, PROGRAM)
