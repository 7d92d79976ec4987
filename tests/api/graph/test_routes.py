from tests.rig.board import Board
from tests.rig.hub import eventually


def edges(found):
    return {(edge["source"], edge["relation"], edge["target"]) for edge in found["edges"]}


def test_docs_are_searched_in_the_worktree_that_is_named(hub, repo):
    side = repo.worktree("side")
    hub.post("/api/projects", {"path": str(repo.path)})
    side.write("README.md", "# Harbour\n## Tides\nTwice a day.\n")

    def search(checkout, query='"twice AND'):
        found = hub.get("/api/docs/search", project=str(checkout.path), query=query)
        return [(hit["source_path"], hit["heading_path"], hit["line"]) for hit in found["hits"]]

    assert search(side) == [("README.md", "Harbour > Tides", 2)]
    assert search(repo) == search(side, "*") == []
    too_long = hub.request("GET", "/api/docs/search", project=str(repo.path), query="a" * 501)
    assert "at most 500" in too_long.error["message"]


def test_a_worktree_finds_the_boards_tasks_and_not_its_own_old_copies(hub, repo):
    board = Board(hub)
    board.create("Dredge")
    repo.commit()
    side = repo.worktree("side")
    board.edit("1", title="Moor")
    board.create("Moor again")

    def titles(query):
        found = hub.get("/api/docs/search", project=str(side.path), query=query)
        return {hit["heading_path"].partition(" > ")[0] for hit in found["hits"]} - {""}

    assert titles("moor") == {"TASK-001: Moor", "TASK-002: Moor again"}
    assert titles("dredge") == {"TASK-001: Moor"}  # by its file's name


def test_which_tasks_and_agents_touched_a_file(hub, repo, editor):
    where = {"project": str(hub.project)}
    a, b = editor(), editor()
    task = a.claim("Show the tides")
    later = {"title": "Moon", "depends_on": [task], "read_first": ["README.md"]}
    later = hub.post("/api/board/create", later, **where)["id"]
    a.edit("src/tide.py")
    hub.cli("commit", "-m", "Add tides", "--session", a.id, "src")
    repo.write("README.md", "# Harbour\nSee [the code](src/tide.py).\n")
    b.edit("src/tide.py")
    b.wait_collisions({})
    eventually(lambda: b.id in hub.get("/api/git/edits", **where)["files"].get("src/tide.py", ()))
    b.process.kill()
    hub.wait_agent(session_id=b.id, lifecycle="dead")
    hub.restart()

    def context(name, **options):
        return hub.get("/api/graph/context", uid_or_name=name, **where, **options)

    found, file = context(str(repo.path / "src/tide.py")), "file:src/tide.py"
    assert found["node"]["uid"] == file
    assert {edge[:2] for edge in edges(found) if edge[2] == file} == {
        (f"task:{task}", "touched"),
        (f"session:{a.id}", "touched"),
        (f"session:{a.id}", "edited"),
        (f"session:{b.id}", "edited"),
        (f"commit:{repo.head()}", "changed"),
        ("doc:README.md", "references"),
    }
    assert {n["name"]: n["state"] for n in found["nodes"]}[b.id] == "dead"
    assert (f"session:{a.id}", "holds", f"task:{task}") in edges(context(a.process.uuid))
    assert edges(context(later, direction="out")) == {
        (f"task:{later}", "depends_on", f"task:{task}"),
        (f"task:{later}", "references", "doc:README.md"),
    }
    matched = hub.get("/api/graph/query", q="tides", kinds=["task", "commit"], **where)
    assert matched["matches"] == [f"task:{task}", f"commit:{repo.head()}"]
    assert (f"task:{task}", "committed", f"commit:{repo.head()}") in edges(matched)
    assert hub.request("GET", "/api/graph/context", uid_or_name="none", **where).status == 404

    hub.cli("forget", b.id, "--yes")
    assert b.id not in {node["name"] for node in context("tide.py")["nodes"]}


def test_a_project_that_is_no_repository(hub):
    (hub.project / "notes.md").write_text("# Notes\nSee `tide.py`.\n")
    (hub.project / "tide.py").touch()
    hub.post("/api/projects", {"path": str(hub.project)})
    found = hub.get("/api/graph/query", q="notes", project=str(hub.project))
    assert edges(found) == {("doc:notes.md", "references", "file:tide.py")}
