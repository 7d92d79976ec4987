import uuid
from pathlib import Path

import pytest

from tests.rig.hub import eventually
from tests.rig.repository import Repository
from tests.rig.stand_ins import tool_call, tool_result


@pytest.fixture
def repo(unstarted_hub):
    """The hub's project as a repository with one commit."""
    repo = Repository.create(unstarted_hub.project, unstarted_hub.env)
    repo.commit({"shared.py": "one\ntwo\n", "README.md": "# Harbour\n"}, "Begin")
    return repo


class Editor:
    """A stand-in session that changes files, and says so in its transcript."""

    def __init__(self, hub, process):
        self.hub, self.process = hub, process.status("idle")
        self.id = hub.wait_agent(sdk_uuid=process.uuid)["session_id"]

    def edit(self, name):
        file, call = Path(self.process.cwd, name), uuid.uuid4().hex
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as opened:
            opened.write(f"{call}\n")
        self.process.append(tool_call("Edit", {"file_path": str(file)}, call), tool_result(id=call))

    def replace(self, name, old, new):
        file, call = Path(self.process.cwd, name), uuid.uuid4().hex
        file.write_text(file.read_text().replace(old, new))
        change = {"file_path": str(file), "old_string": old, "new_string": new}
        self.process.append(tool_call("Edit", change, call), tool_result(id=call))

    def collisions(self):
        found = self.hub.get(f"/api/sessions/{self.id}")["collisions"]
        return {collision["path"]: collision["session_ids"] for collision in found}

    def wait_collisions(self, expected):
        eventually(lambda: self.collisions() == expected, what=self.collisions)

    def claim(self, title):
        where = {"project": str(self.hub.project), "agent_session": self.id}
        task = self.hub.post("/api/board/create", {"title": title}, **where)
        self.hub.post("/api/board/move", {"task_id": task["id"], "to": "in_progress"}, **where)
        return task["id"]


@pytest.fixture
def editor(repo, hub, stand_in):
    return lambda cwd=None: Editor(hub, stand_in(cwd=cwd))


@pytest.fixture
def task(hub):
    """Read a task of the hub's project."""
    return lambda task_id: hub.get(f"/api/board/task/{task_id}", project=str(hub.project))
