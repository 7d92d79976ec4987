"""Commits, collisions, doc search and the graph, in a project of 2,000 tasks and 1,000 commits."""

import random
import statistics
import subprocess
import time

from tests.bench.measure import median_ms, report, resident_mib, scratch_hub
from tests.rig.hub import COMMAND
from tests.rig.make_history import Prose
from tests.rig.repository import Repository
from tests.rig.stand_ins import StandIn, tool_call, tool_result

TASKS, DOCS, COMMITS, FILES = 2000, 200, 1000, 500


def fill(repo):
    rng = random.Random(1)
    prose, stream = Prose(rng), []
    for number in range(COMMITS):
        subject = f"Work on TASK-{rng.randrange(TASKS):03}"
        stream += ["commit refs/heads/main", f"committer T <t> {1_780_000_000 + number} +0000"]
        stream += ["data <<END", subject, "END"]
        for file in rng.sample(range(FILES), 4):
            stream += [f"M 644 inline src/{file}.py", "data <<END", str(number), "END"]
    imported = "\n".join(stream).encode() + b"\n"
    subprocess.run(["git", "fast-import", "--quiet"], input=imported, cwd=repo.path, check=True)
    repo.git("reset", "--hard")
    for number in range(TASKS):
        task = f"TASK-{number:03}"
        head = f"---\nid: {task}\ntitle: Task {number}\nstatus: icebox\n---\n"
        repo.write(f"docs/tasks/{task}-x.md", f"{head}# {task}\n{prose.take(5)}\n## Work Log\n")
    for number in range(DOCS):
        parts = (f"## Part {part}\n\n{prose.take(6.5)}\n" for part in range(8))
        repo.write(f"docs/page-{number}.md", f"# Page {number}\n" + "\n".join(parts))
    repo.git("add", "--all")
    repo.git("commit", "--message", "Add the docs")


def collision_ms(hub, repo):
    """Time the event that raises a collision, and the one that clears it."""
    sessions, stream = [StandIn(hub).status("idle") for _ in "ab"], hub.stream()
    raised, cleared = [], []
    try:
        for session in sessions:
            hub.wait_agent(pid=session.pid)
        for number in range(10):
            after, file = len(stream.events), repo.write(f"src/{number}.py", "changed")
            for session in sessions:
                session.append(tool_call("Edit", {"file_path": str(file)}), tool_result())
            started = time.perf_counter()
            after = stream.index("agent", lambda agent: agent["collisions"], after)
            raised.append(stream.times[after] - started)
            time.sleep(0.3)
            repo.git("commit", "--all", "--message", "Both")
            started = time.perf_counter()
            after = stream.index("agent", lambda agent: not agent["collisions"], after)
            cleared.append(stream.times[after] - started)
            time.sleep(0.3)
    finally:
        for session in sessions:
            session.kill()
    return statistics.median(raised) * 1000, statistics.median(cleared) * 1000


def twenty_commits(repo):
    names = [repo.write(f"new/{number}", "x") for number in range(20)]
    quiet = {"cwd": repo.path, "env": repo.env, "stdout": subprocess.DEVNULL}
    running = [subprocess.Popen([COMMAND, "commit", "-m", "x", name], **quiet) for name in names]
    assert [process.wait() for process in running] == [0] * 20


def main():
    with scratch_hub() as hub:
        repo = Repository.create(hub.project, hub.env)
        fill(repo)
        where = {"project": hub.start().post("/api/projects", {"path": str(repo.path)})["root"]}
        hub.get("/api/board/list", **where)
        before = resident_mib(hub.process.pid)

        def search():
            assert hub.get("/api/docs/search", query="part page", **where)["hits"]

        def context():
            assert hub.get("/api/graph/context", uid_or_name="src/7.py", **where)["edges"]

        report("Doc search, the first", median_ms(search, 1), "ms")
        report("Doc search", median_ms(search, 15), "ms")
        report("Graph context of a file", median_ms(context, 15), "ms")
        report("Memory that these add", resident_mib(hub.process.pid) - before, "MiB")
        raised, cleared = collision_ms(hub, repo)
        report("Second edit to the collision's event", raised, "ms")
        report("Commit to the event that clears it", cleared, "ms")
        report("Twenty commits at once, in all", median_ms(lambda: twenty_commits(repo), 1), "ms")


if __name__ == "__main__":
    main()
