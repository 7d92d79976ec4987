"""What happens to a task when its owner goes, with real processes in the agents' place."""

import time
import uuid

import pytest

from tests.rig.board import Board
from tests.rig.hub import eventually
from tests.rig.repository import Repository
from tests.rig.stand_ins import assistant, tool_call, tool_result, user


@pytest.fixture
def start(unstarted_hub):
    def start(**settings):
        unstarted_hub.configure(**settings)
        return Board(unstarted_hub.start())

    return start


@pytest.fixture
def owner(unstarted_hub, stand_in):
    """Make a live agent, with its hub id as `.id` and the task that it holds as `.task`."""

    def make(board, status="in_progress"):
        agent = stand_in().status("idle")
        agent.id = unstarted_hub.wait_agent(sdk_uuid=agent.uuid)["session_id"]
        agent.task = board.create(status=status, by=agent.uuid)
        return agent

    return make


def resume(stand_in, agent):
    again = stand_in()
    again.uuid = agent.uuid
    return again.status("idle")


def test_a_dead_owners_task_is_released_and_taken_back(start, owner, stand_in):
    board = start(reclaim_grace_seconds=1)
    stream, dying, living = board.hub.stream(), owner(board), owner(board)
    dying.append(user("Go"), assistant("Half of it is done."))
    board.hub.wait_agent(task=dying.task, last_reply="Half of it is done.")
    dying.kill()
    marked = stream.index("task", lambda t: t["owner"] and t["owner"]["lifecycle"] == "dead")
    stream.wait("task", lambda t: t["status"] == "icebox", after=marked)

    task = board.task(dying.task)
    assert (task["labels"], task["owner"], task["agent_session"]) == (["ready"], None, None)
    assert task["last_words"] == {"session_id": dying.id, "text": "Half of it is done."}
    assert task["work_log"][-1]["author"] == "system"
    assert f"(/chats/{dying.id})" in task["work_log"][-1]["text"]
    assert board.task(living.task)["owner"]["session_id"] == living.id
    board.hub.wait_agent(session_id=dying.id, task=None)

    board.hub.restart()
    resume(stand_in, dying)
    board.wait(dying.task, status="in_progress", owner={"session_id": dying.id})
    board.hub.wait_agent(session_id=dying.id, task=dying.task)


def test_resuming_in_time_keeps_the_task_and_too_late_does_not(start, owner, stand_in):
    board = start()
    agent = owner(board)
    assert "is idle" in board.refused("release", task_id=agent.task)
    agent.kill()
    due = eventually(lambda: board.task(agent.task)["owner"]["release_at"])
    assert 800 < due - time.time() <= 901
    assert agent.id in board.refused("move", task_id=agent.task, to="in_progress", by="ses-b")
    again = resume(stand_in, agent)
    board.wait(agent.task, owner={"lifecycle": "idle", "note": None, "release_at": None})

    again.kill()
    board.wait(agent.task, owner={"releasable": True})
    assert board.do("release", task_id=agent.task, by="human")["status"] == "icebox"
    board.do("claim", by="ses-b")
    resume(stand_in, agent)
    assert board.hub.wait_agent(session_id=agent.id, lifecycle="idle")["task"] is None
    assert board.task(agent.task)["owner"]["session_id"] == "ses-b"


def test_only_a_hub_claim_with_nothing_left_behind_is_released(start, owner, unstarted_hub):
    repository = Repository.create(unstarted_hub.project)
    repository.commit({"a.py": "1"})
    board = start(reclaim_grace_seconds=0)
    tester, editor, by_hand, exited, plain = (
        owner(board, status)
        for status in ("testing", "in_progress", "icebox", "in_progress", "in_progress")
    )
    file = repository.write("a.py", "2")
    editor.append(user("Go"), tool_call("Edit", {"file_path": str(file)}), tool_result())
    eventually(lambda: board.hub.get("/api/git/edits", project=board.project)["files"])
    board.write("TASK-050-x.md", f"---\nstatus: in_progress\nagent_session: {by_hand.id}\n---\n")
    unseen = board.create(status="in_progress", by="ses-elsewhere")
    exited.exit()
    for agent in (tester, editor, by_hand, plain):
        agent.kill()
    board.wait(plain.task, status="icebox")

    for _ in range(2):
        board.wait(tester.task, status="testing", owner={"orphaned": True})
        left = board.wait(editor.task, status="in_progress", owner={"orphaned": True})
        assert "1 file uncommitted" in left["owner"]["note"]
        board.wait("TASK-050", owner={"lifecycle": "dead", "releasable": False})
        board.wait(unseen, owner={"lifecycle": "unknown"})
        board.wait(exited.task, owner={"lifecycle": "ended"})
        due = eventually(lambda: board.task(exited.task)["owner"]["release_at"])
        assert 86_000 < due - time.time() <= 86_401
        board.hub.restart()
    assert "a person" in board.refused("release", task_id=editor.task, by="ses-b")
    assert "through the hub" in board.refused("release", task_id="TASK-050")
    assert board.do("release", task_id=editor.task, by="human")["labels"] == ["ready"]


def test_a_shell_commands_edit_orphans_a_task_and_a_bystanders_does_not(
    start, owner, unstarted_hub
):
    repository = Repository.create(unstarted_hub.project)
    repository.commit({"src/a.py": "1", "src/old.py": "1", "b.py": "1"})
    board = start(reclaim_grace_seconds=0)
    writer, reader, runner = (owner(board) for _ in range(3))
    earlier = time.time() - 60
    reader.append(user("Go", earlier), tool_call("Bash", {"command": "cat b.py"}, at=earlier))
    reader.append(tool_result(at=earlier))
    runner.append(user("Go"), tool_call("Bash", {"command": "pytest test_b.py"}))
    writer.append(user("Go"), tool_call("Bash", {"command": "cd src; echo 2 >a.py; rm old.py"}))
    repository.write("src/a.py", "2")
    (repository.path / "src/old.py").unlink()
    repository.write("b.py", "a person's")
    writer.append(tool_result())
    for agent in (writer, reader, runner):
        board.hub.wait_agent(session_id=agent.id, has_transcript=True)
        agent.kill()
    assert "2 files" in board.wait(writer.task, owner={"orphaned": True})["owner"]["note"]
    board.wait(reader.task, status="icebox")
    board.wait(runner.task, status="icebox")


def test_clear_hands_the_task_to_the_new_session(start, owner):
    board = start(reclaim_ended_seconds=0)
    agent = owner(board)
    agent.uuid = str(uuid.uuid4())
    agent.status("idle")
    heir = board.hub.wait_agent(sdk_uuid=agent.uuid, task=agent.task)["session_id"]
    handover = board.history(agent.task)["events"][-1]
    assert (handover["previous_owner"], handover["agent_session"]) == (agent.id, heir)
    agent.exit()
    board.wait(agent.task, status="icebox")
    assert "exited" in board.task(agent.task)["work_log"][-1]["text"]
