"""A project's board as a client sees it, and `agent-hub mcp` through the official SDK's client."""

import contextlib
import json

from tests.rig.hub import COMMAND, eventually


class Board:
    """`by` is the `agent_session` to credit."""

    def __init__(self, hub):
        self.hub, self.project = hub, str(hub.project)
        self.folder = hub.project / "docs" / "tasks"
        hub.post("/api/projects", {"path": self.project})

    def ask(self, verb, by=None, **body):
        body = body | ({"agent_session": by} if by else {})
        return self.hub.request("POST", f"/api/board/{verb}", body, project=self.project)

    def do(self, verb, **body):
        answer = self.ask(verb, **body)
        assert answer.status == 200, answer.body
        return answer.json

    def refused(self, verb, code=409, **body):
        answer = self.ask(verb, **body)
        assert answer.status == code, answer.body
        return answer.error["message"]

    def create(self, title="A task", **fields):
        return self.do("create", title=title, **fields)["id"]

    def move(self, task_id, to, **more):
        return self.do("move", task_id=task_id, to=to, **more)

    def edit(self, task_id, **fields):
        return self.hub.request("PATCH", f"/api/board/task/{task_id}", fields, project=self.project)

    def listing(self):
        return self.hub.get("/api/board/list", project=self.project)

    def tasks(self):
        return {task["id"]: task for task in self.listing()["tasks"]}

    def task(self, task_id):
        return self.hub.get(f"/api/board/task/{task_id}", project=self.project)

    def history(self, task_id):
        return self.hub.get(f"/api/board/task/{task_id}/history", project=self.project)

    def file(self, task_id):
        return self.hub.project / self.task(task_id)["path"]

    def write(self, name, text):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return self.folder / name

    def configure(self, text):
        path = self.hub.project / ".coding-os" / "scrumban-config.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())

    def wait(self, task_id, seconds=60, owner=None, **fields):
        """Wait until a task, and its owner, have these values."""

        def find():
            task = self.tasks().get(task_id)
            owned = task and (owner or {}).items() <= (task["owner"] or {}).items()
            return owned and fields.items() <= task.items() and task

        return eventually(find, seconds, lambda: f"{fields} and {owner} in {self.tasks()}")


@contextlib.asynccontextmanager
async def mcp_client(hub, *arguments, cwd=None):
    """Give the SDK's client, with `use(tool, **arguments)`, which returns the parsed reply."""
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(
        command=COMMAND, args=["mcp", *arguments], env=hub.env, cwd=cwd or hub.project
    )
    async with Client(server) as client:

        async def use(tool, meta=None, **arguments):
            result = await client.call_tool(tool, arguments, meta=meta)
            reply = json.loads(result.content[0].text)
            assert result.is_error is not reply["ok"]
            return reply

        client.use = use
        yield client
