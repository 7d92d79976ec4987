"""No acknowledged change is lost: to a kill, a full disk or a read-only folder."""

import asyncio
import http.client
import random
import shlex
import subprocess
import threading
import time
from pathlib import Path

import pytest

from agent_hub.daemon.board import changes
from agent_hub.daemon.board.cards import Cards
from agent_hub.daemon.board.files import FILE_LIMITS, TaskFiles
from agent_hub.daemon.board.requests import NewTask
from agent_hub.daemon.board.rules import Policy
from agent_hub.daemon.board.store import TaskStore
from agent_hub.daemon.core.actor import Caller, Executor
from agent_hub.daemon.core.errors import Overdue
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.store.database import open_database
from agent_hub.watchers.tasks.folder import DiskTaskFolder
from tests.rig.board import Board
from tests.rig.clock import FakeClock
from tests.rig.hub import eventually


def test_killing_the_daemon_amid_writes_loses_and_doubles_nothing(hub):
    board, chance = Board(hub), random.Random(4)
    logs = {board.create(): [] for _ in range(3)}
    created = []

    def write(task_id, round):
        for number in range(10_000):
            text = f"{task_id} {round} {number}"
            try:
                board.do("log", task_id=task_id, summary=text, by="ses-a")
                logs[task_id].append(text)
                created.append((board.create(text, status="testing", by="ses-a"), text))
            except (OSError, http.client.HTTPException):
                return

    for round in range(5):
        writers = [threading.Thread(target=write, args=(task_id, round)) for task_id in logs]
        enough = len(created) + 4
        for writer in writers:
            writer.start()
        eventually(lambda enough=enough: len(created) >= enough)
        time.sleep(chance.random() / 20)
        hub.kill()
        for writer in writers:
            writer.join()
        hub.start()

    tasks = board.tasks()
    assert [(task_id, tasks[task_id]["title"]) for task_id, _ in created] == created
    assert all(t["origin_session"] == "ses-a" for name, t in tasks.items() if name not in logs)
    assert len(list(board.folder.iterdir())) == len(tasks)
    for task_id, acknowledged in logs.items():
        in_file = [entry["text"] for entry in board.task(task_id)["work_log"]]
        events = board.history(task_id)["events"][1:]
        assert [(e["text"], e["agent_session"]) for e in events] == [(t, "ses-a") for t in in_file]
        assert [text for text in in_file if text in acknowledged] == acknowledged


@pytest.mark.parametrize("renamed", [False, True])
async def test_an_interrupted_write_has_a_history_exactly_if_it_has_a_file(tmp_path, renamed):
    class Interrupted(DiskTaskFolder):
        def write(self, draft, base):
            if renamed:
                super().write(draft, base)
            raise asyncio.CancelledError

    def files(folder):
        cards = Cards(str(tmp_path), "tasks", lambda name: None, clock.now)
        queue = WorkQueue("task files", FILE_LIMITS, Health(), clock)
        return TaskFiles(folder(str(tmp_path), "tasks"), store, cards, lambda name: None, queue)

    clock = FakeClock()
    caller, new = Caller("mcp", Executor(session_id="s")), NewTask(title="x", status="in_progress")
    async with open_database(tmp_path / "hub.db") as db:
        store = TaskStore(db, str(tmp_path))
        with pytest.raises(asyncio.CancelledError):
            change = changes.create("TASK-001", new, caller, Policy(), {}, clock.now())
            await files(Interrupted).write("TASK-001", None, change)
        restarted = files(DiskTaskFolder)
        await restarted.load()
        assert len(await store.events_of("TASK-001")) == renamed
        assert len(await store.claims()) == len(restarted.cards.claims) == renamed
        assert await store.intent() is None


async def test_a_write_that_finishes_after_its_deadline_keeps_its_history(tmp_path):
    writing, may_finish = threading.Event(), threading.Event()

    class Hanging(DiskTaskFolder):
        def write(self, draft, base):
            writing.set()
            may_finish.wait()
            super().write(draft, base)

    clock, health, project = FakeClock(), Health(), str(tmp_path)
    caller, new = Caller("mcp", Executor(session_id="s")), NewTask(title="x", status="in_progress")
    async with open_database(tmp_path / "hub.db") as db:
        cards, store = Cards(project, "tasks", lambda name: None, clock.now), TaskStore(db, project)
        queue = WorkQueue("task files", FILE_LIMITS, health, clock)
        files = TaskFiles(Hanging(project, "tasks"), store, cards, lambda name: None, queue)
        change = changes.create("TASK-001", new, caller, Policy(), {}, clock.now())
        write = asyncio.create_task(files.write("TASK-001", None, change))
        await asyncio.to_thread(writing.wait)
        await clock.advance(FILE_LIMITS.seconds)
        with pytest.raises(Overdue, match=r"TASK-001-x\.md did not finish .* may still be written"):
            await write
        with pytest.raises(Overdue, match=r"TASK-001-x\.md"):
            await files.catch_up()
        assert "TASK-001-x.md" in health.problems["task files"]

        may_finish.set()
        await asyncio.to_thread(eventually, lambda: not health.problems)
        await files.catch_up()
        assert cards.tasks["TASK-001"].owner.session_id == "s"
        assert [event.type for event in await store.events_of("TASK-001")] == ["created"]


def test_a_full_disk_and_a_read_only_folder(unstarted_hub):
    hub = unstarted_hub
    mount = f'mount -t tmpfs -o size=64k none {shlex.quote(str(hub.project))} && exec "$@"'
    board = Board(hub.start("unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"))
    inside = Path(f"/proc/{hub.process.pid}/root{hub.project}")
    task = board.do("create", title="Safe")

    def nothing_can_be_written(why):
        assert why in board.refused("create", 503, title="More")
        assert why in board.refused("move", 503, task_id="1", to="in_progress", by="ses-a")
        assert board.task("1") == task
        assert len(board.history("1")["events"]) == 1
        assert len(list((inside / "docs/tasks").iterdir())) == 1

    def remount(mode):
        enter = ["nsenter", "-t", str(hub.process.pid), "-U", "-m", "--preserve-credentials"]
        subprocess.run([*enter, "mount", "-o", f"remount,bind,{mode}", hub.project], check=True)

    with pytest.raises(OSError, match="No space"):
        (inside / "filler").write_bytes(bytes(100_000))
    nothing_can_be_written("No space left on device")
    (inside / "filler").unlink()
    remount("ro")
    nothing_can_be_written("Read-only file system")
    remount("rw")
    assert board.create(status="in_progress", by="ses-a") == "TASK-002"


def test_a_read_only_file_is_left_alone_and_others_keep_their_mode(hub):
    board = Board(hub)
    path = board.file(board.create())
    path.chmod(0o444)
    assert "read-only" in board.refused("log", 503, task_id="1", summary="x")
    path.chmod(0o664)
    board.do("log", task_id="1", summary="x")
    assert path.stat().st_mode & 0o777 == 0o664
