import pytest

from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.graph.assembly import assemble
from agent_hub.daemon.graph.model import Commit, Document, SessionFacts, TaskFacts

A, B, C = "a" * 40, "b" * 40, "c" * 40


@pytest.fixture
def graph():
    return assemble(
        tasks=[
            TaskFacts("TASK-001", "Tide table", "testing", commits=(A[:7],), owner="ses-one"),
            TaskFacts("TASK-002", "Moon table", "icebox", ("TASK-001",), ("docs/sea.md", "gone")),
        ],
        sessions=[SessionFacts("ses-two", "Tides again", ("src/tide.py",))],
        commits=[
            Commit(A, 1, "Add tides", ("src/tide.py",), "ses-one"),
            Commit(B, 2, "Start TASK-002, not TASK-404", ("src/tide.py", "src/a/init.py")),
            Commit(C, 3, "Tidy", ("src/b/init.py",)),
        ],
        documents=[Document("docs/sea.md", "The sea", ("src/tide.py", "os.path"))],
        files={"docs/sea.md", "src/tide.py"},
    )


def edges(found):
    return {(edge.source, edge.relation, edge.target) for edge in found.edges}


def test_which_tasks_and_agents_touched_a_file(graph):
    found = graph.around([graph.resolve("tide.py")], "both", 1, 50)
    assert {(a, how) for a, how, b in edges(found) if b == "file:src/tide.py"} == {
        ("task:TASK-001", "touched"),
        ("task:TASK-002", "touched"),
        ("session:ses-one", "touched"),
        ("session:ses-two", "edited"),
        (f"commit:{A}", "changed"),
        (f"commit:{B}", "changed"),
        ("doc:docs/sea.md", "references"),
    }
    assert ("session:ses-one", "holds", "task:TASK-001") in edges(found)
    assert not found.truncated


def test_a_limit_cuts_the_oldest_commit_first(graph):
    found = graph.around(["file:src/tide.py"], "both", 1, 6)
    assert (found.truncated, found.nodes[-1].name, len(found.nodes)) == (True, B, 7)


def test_direction_and_depth(graph):
    def tasks(direction, depth):
        nodes = graph.around(["doc:docs/sea.md"], direction, depth, 50).nodes
        return {node.name: node.hops for node in nodes if node.kind == "task"}

    assert tasks("out", 3) == {}
    assert tasks("in", 3) == tasks("both", 1) == {"TASK-002": 1}
    assert tasks("both", 2) == {"TASK-002": 1, "TASK-001": 2}


def test_names(graph):
    assert graph.resolve("task-001") == graph.resolve("task:task-001") == "task:TASK-001"
    assert graph.resolve("aaaa") == f"commit:{A}"
    assert graph.resolve("file:docs/sea.md") == "doc:docs/sea.md"
    with pytest.raises(Conflict, match=r"file:src/a/init\.py, file:src/b/init\.py"):
        graph.resolve("init.py")
    for unknown in ("gone", "os.path", "TASK-404", "ide.py", ""):
        with pytest.raises(NotFound):
            graph.resolve(unknown)


def test_finding_by_words(graph):
    assert graph.find("tide TABLE", [], 9) == ["task:TASK-001"]
    assert graph.find("tide", ["session", "commit"], 9) == ["session:ses-two", f"commit:{A}"]
    assert graph.find("which tasks touched `src/tide.py`?", [], 9) == ["file:src/tide.py"]
    assert graph.find("moon rise", [], 9) == ["task:TASK-002"]
    assert graph.find("nothing", [], 9) == graph.find("?", [], 9) == []
