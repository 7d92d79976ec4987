"""Searching a project's Markdown, and asking its graph."""

import contextlib
import dataclasses
import os
from collections import defaultdict
from typing import TYPE_CHECKING

from agent_hub.api.http.git.edits import InCheckout, checkout
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.api.hub import Hub
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.graph.model import (
    Commit,
    DocHits,
    GraphContext,
    GraphMatches,
    SessionFacts,
    Subgraph,
    TaskFacts,
)
from agent_hub.daemon.graph.requests import DocSearch, GraphAround, GraphQuery

if TYPE_CHECKING:
    from agent_hub.daemon.graph.walk import Graph

MAX_COMMITS = 1000
MAX_EDITS = 20_000
MAX_NEIGHBOURS = 50
# The older commits of this many files that a question names are looked up, this many for each.
_MAX_NAMED_FILES, _MAX_FILE_COMMITS = 3, 100

routes = Routes()


class DocsQuery(InCheckout, DocSearch):
    pass


class MatchQuery(InCheckout, GraphQuery):
    pass


class ContextQuery(InCheckout, GraphAround):
    pass


@routes.get("/api/docs/search", access=Access.READ)
async def search_docs(call: ApiCall, query: DocsQuery) -> DocHits:
    """Search the Markdown files of a checkout, section by section."""
    project, root = await checkout(call, query)
    return await call.hub.docs.search(
        root, query.query, query.limit, query.source_type, board=project
    )


@routes.get("/api/graph/query", access=Access.READ)
async def query_graph(call: ApiCall, query: MatchQuery) -> GraphMatches:
    """Find tasks, sessions, files, docs and commits by words, with what lies around them."""
    project, root = await checkout(call, query)
    words = " ".join(_relative(word, root, project) for word in query.q.split())
    graph = await _graph(call.hub, project, root, words)
    what = f"Searching the graph of {root}"
    matches = await call.hub.graph_queue.run(
        root, what, graph.find, words, query.kinds, query.limit
    )
    found = graph.around(matches, "both", query.max_hops, MAX_NEIGHBOURS)
    await _describe_sessions(call.hub, found)
    return GraphMatches(matches=matches, **dict(found))


@routes.get("/api/graph/context", access=Access.READ)
async def graph_context(call: ApiCall, query: ContextQuery) -> GraphContext:
    """Give one node with its neighbours, such as the tasks and sessions that touched a file."""
    project, root = await checkout(call, query)
    name = _relative(query.uid_or_name.strip(), root, project)
    if identity := await _session_named(call.hub, name):
        name = f"session:{identity}"
    graph = await _graph(call.hub, project, root, name)
    uid = await call.hub.graph_queue.run(
        root, f"Searching the graph of {root}", graph.resolve, name
    )
    found = graph.around([uid], query.direction, query.depth, query.limit)
    await _describe_sessions(call.hub, found)
    return GraphContext(node=found.nodes[0], **dict(found))


async def _graph(hub: Hub, project: str, root: str, question: str) -> "Graph":
    from agent_hub.daemon.graph.assembly import add_file, assemble, files_matching
    from agent_hub.watchers.git.commits import recent_commits

    tasks, logged = await _tasks(hub, project)
    sessions = await _sessions(hub, project)
    committers = await hub.edits.store.committers(project)
    contents = await hub.docs.contents(root)

    def build() -> "Graph":
        named, similar = files_matching(question, contents.files)
        commits = recent_commits(root, MAX_COMMITS)
        for path in named[:_MAX_NAMED_FILES]:
            commits += recent_commits(root, _MAX_FILE_COMMITS, path)
        credited = (dataclasses.replace(c, session_id=committers.get(c.sha)) for c in commits)
        graph = assemble(
            tasks=tasks,
            sessions=sessions,
            commits=[*credited, *logged],
            documents=contents.documents,
            files=contents.files,
        )
        for path in (*named, *similar):
            add_file(graph, path)
        return graph

    return await hub.graph_queue.run(root, f"Building the graph of {root}", build)


async def _tasks(hub: Hub, project: str) -> tuple[list[TaskFacts], list[Commit]]:
    """Return the tasks, and the commits that were logged to them, which git may have dropped."""
    tasks = await hub.boards.of(project)
    events, facts, commits = await tasks.events(), [], []
    for task in tasks.tasks():
        history = events.get(task.id, [])
        read_first, shas = tasks.links(task.id)
        logged = [
            Commit(
                event.sha, event.at, event.subject, tuple(event.files or ()), event.agent_session
            )
            for event in history
            if event.sha
        ]
        commits += logged
        workers = (e.executor.session_id for e in history if e.executor and e.type != "created")
        facts.append(
            TaskFacts(
                task.id,
                task.title,
                task.status,
                depends_on=(*task.depends_on, *task.blocked_by),
                references=(*task.references, *read_first),
                commits=(*shas, *(commit.sha for commit in logged)),
                creator=task.origin_session,
                owner=task.owner.session_id if task.owner else None,
                contributors=tuple(workers),
            )
        )
    return facts, commits


async def _sessions(hub: Hub, project: str) -> list[SessionFacts]:
    await hub.edits.catch_up()
    edited: defaultdict[str, list[str]] = defaultdict(list)
    for edit in await hub.edits.store.edits_in(project, MAX_EDITS):
        edited[edit.session_id].append(edit.path)
    recent = (agent for agent in hub.sessions.recent() if agent.project == project)
    return [
        *(SessionFacts(agent.session_id, agent.title) for agent in recent),
        *(SessionFacts(session_id, edited=tuple(paths)) for session_id, paths in edited.items()),
    ]


async def _describe_sessions(hub: Hub, found: Subgraph) -> None:
    """Only the sessions of an answer are looked up, as a finished one takes a read."""
    for node in found.nodes:
        if node.kind == "session":
            with contextlib.suppress(HubError):
                agent = await hub.history.agent(node.name)
                node.title, node.state = agent.title, agent.lifecycle


async def _session_named(hub: Hub, name: str) -> str | None:
    """The graph knows a session by its hub id alone. A mere start might be that of a sha."""
    name = name.removeprefix("session:")
    with contextlib.suppress(HubError):
        if name in (identity := await hub.sessions.resolve(name)).names:
            return identity.session_id
    return None


def _relative(name: str, *roots: str) -> str:
    """Agents mostly speak of files by their absolute paths."""
    for root in roots:
        name = name.removeprefix(os.path.join(root, ""))
    return name.removeprefix("./")
