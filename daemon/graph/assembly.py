"""Which nodes and edges follow from what the hub knows."""

import bisect
from collections.abc import Collection, Iterable

from agent_hub.daemon.graph.model import (
    TASK_ID,
    Commit,
    Document,
    SessionFacts,
    TaskFacts,
    is_markdown,
)
from agent_hub.daemon.graph.walk import Graph, query_words

_MAX_MATCHING_FILES = 100


def assemble(
    *,
    tasks: Collection[TaskFacts],
    sessions: Iterable[SessionFacts],
    commits: Iterable[Commit],
    documents: Iterable[Document],
    files: Collection[str],
) -> Graph:
    """Build the graph. A reference to what is neither a task nor in `files` is dropped."""
    graph = Graph()
    for task in tasks:
        graph.add("task", task.id, title=task.title, state=task.status)
    for document in documents:
        _refer(graph, graph.add("doc", document.path, title=document.title), document.links, files)
    for session in sessions:
        uid = graph.add("session", session.session_id, title=session.title)
        for path in session.edited:
            graph.link(uid, "edited", add_file(graph, path))
    changes: dict[str, tuple[str, ...]] = {}
    for commit in commits:
        changes[commit.sha] = changes.get(commit.sha) or commit.files
        _add_commit(graph, commit)
    shas = sorted(changes)
    for task in tasks:
        _add_task_edges(graph, task, files)
        for start in task.commits:
            # A work log abbreviates, and may name a commit that is older than those given.
            after = shas[(place := bisect.bisect_left(shas, start)) : place + 1]
            sha = after[0] if after and after[0].startswith(start) else start
            _credit(graph, f"task:{task.id}", sha, changes.get(sha, ()))
    return graph


def files_matching(question: str, files: Iterable[str]) -> tuple[list[str], list[str]]:
    """Find the files that a question names, and those whose paths hold all its words.

    A file that nothing recent has touched is in the graph only when it is asked for.
    """
    words = query_words(question)
    names = (question.casefold(), *words)
    endings = tuple("/" + name.removeprefix("file:").removeprefix("doc:") for name in names)
    named, similar = [], []
    for path in sorted(files, key=lambda path: (len(path), path)):
        if (folded := f"/{path.casefold()}").endswith(endings):
            named.append(path)
        elif words and all(word in folded for word in words):
            similar.append(path)
    return named[:_MAX_MATCHING_FILES], similar[:_MAX_MATCHING_FILES]


def add_file(graph: Graph, path: str) -> str:
    return graph.add("doc" if is_markdown(path) else "file", path)


def _add_commit(graph: Graph, commit: Commit) -> None:
    uid = graph.add("commit", commit.sha, title=commit.subject, at=commit.at)
    for path in commit.files:
        graph.link(uid, "changed", add_file(graph, path))
    if commit.session_id:
        _credit(graph, graph.add("session", commit.session_id), commit.sha, commit.files)
    for task_id in TASK_ID.findall(commit.subject or ""):
        if f"task:{task_id}" in graph:
            _credit(graph, f"task:{task_id}", commit.sha, commit.files)


def _add_task_edges(graph: Graph, task: TaskFacts, files: Collection[str]) -> None:
    uid = f"task:{task.id}"
    for other in task.depends_on:
        graph.link(uid, "depends_on", graph.add("task", other))
    _refer(graph, uid, task.references, files)
    if task.creator:
        graph.link(graph.add("session", task.creator), "created", uid)
    if task.owner:
        graph.link(graph.add("session", task.owner), "holds", uid)
    for session_id in task.contributors:
        graph.link(graph.add("session", session_id), "worked_on", uid)


def _credit(graph: Graph, uid: str, sha: str, paths: Iterable[str]) -> None:
    graph.link(uid, "committed", graph.add("commit", sha))
    for path in paths:
        graph.link(uid, "touched", add_file(graph, path))


def _refer(graph: Graph, uid: str, targets: Iterable[str], files: Collection[str]) -> None:
    for target in targets:
        if f"task:{target}" in graph:
            graph.link(uid, "references", f"task:{target}")
        elif target in files:
            graph.link(uid, "references", add_file(graph, target))
