"""Slow work in one project delays no other, says what it is, and does not hold up a stop."""

import contextlib
import http.client
import os
import shutil
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from tests.rig.board import Board
from tests.rig.hub import eventually
from tests.rig.repository import Repository

FORCED_EXIT = "did not stop in time"


def ask_in_background(hub, path, **query):
    def ask():
        with contextlib.suppress(OSError, http.client.HTTPException):
            hub.request("GET", path, **query)

    threading.Thread(target=ask, daemon=True).start()


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("command", "path", "query"),
    [("ls-files", "/api/docs/search", {"query": "tide"}), ("log", "/api/graph/query", {"q": "a"})],
)
def test_a_git_that_hangs_delays_no_other_project_and_no_stop(unstarted_hub, command, path, query):
    hub = unstarted_hub
    hanging = Repository.create(hub.root / "hanging").path
    Repository.create(hub.project).commit({"a.md": "tide"})
    (git := hub.root / "bin" / "git").parent.mkdir(exist_ok=True)
    git.write_text(
        f'#!/bin/sh\ncase "$*" in *"{hanging} {command} "*) sleep 600;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)
    hub.env["PATH"] = f"{git.parent}:{hub.env['PATH']}"
    board = Board(hub.start())
    hub.post("/api/projects", {"path": str(hanging)})
    for _ in range(12):
        ask_in_background(hub, path, project=str(hanging), **query)

    def hung():
        with contextlib.suppress(psutil.NoSuchProcess):
            descendants = psutil.Process(hub.process.pid).children(recursive=True)
            return [each for each in descendants if each.name() == "sleep"]

    sleepers = eventually(hung)
    assert board.create() in board.tasks()
    assert hub.get(path, project=board.project, **query)
    assert not any(map(is_gone, sleepers))
    hub.stop()
    assert FORCED_EXIT not in hub.log.read_text()
    eventually(lambda: all(map(is_gone, sleepers)))


def test_a_document_whose_parsing_never_ends_is_named_and_still_found(unstarted_hub):
    hub = unstarted_hub
    # No text is known that hangs the parser, so this makes one.
    (hub.root / "sitecustomize.py").write_text("""
import sys
if "agent_hub.watchers.docs.child" in sys.orig_argv:
    from markdown_it import MarkdownIt
    def parse(self, text, parse=MarkdownIt.parse):
        while "endless" in text:
            pass
        return parse(self, text)
    MarkdownIt.parse = parse
""")
    hub.env["PYTHONPATH"] = os.pathsep.join([str(hub.root), hub.env.get("PYTHONPATH", "")])
    project = Board(hub.start()).project
    (hub.project / "quotes.md").write_text("> # a\nb\n" * 7500 + "# Moon\nmoon\n")
    (slow := hub.project / "slow.md").write_text("# Tide\nendless")
    for _ in range(2):
        found = hub.get("/api/docs/search", project=project, query="tide")
        assert [hit["source_path"] for hit in found["hits"]] == ["slow.md"]
        assert [line.partition(":")[0] for line in found["skipped"]] == ["slow.md"]
    assert str(slow) in str(hub.get("/api/doctor"))
    [hit] = hub.get("/api/docs/search", project=project, query="moon")["hits"]
    assert hit["heading_path"] == "Moon"


def test_a_daemon_whose_event_loop_is_stuck_still_exits():
    program = """
import asyncio, time
from agent_hub.api import signals
signals.EXIT_SECONDS = 0.1
async def main():
    signals.stop_on_signal(asyncio.Event(), lambda: print("cleaned up", flush=True))
    print("ready", flush=True)
    time.sleep(600)
asyncio.run(main())
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        output, errors = process.communicate()
    assert (process.returncode, output) == (0, "cleaned up\n")
    assert FORCED_EXIT in errors
