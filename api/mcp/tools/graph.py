"""The tools that search a project's docs and walk its graph."""

from agent_hub.api.mcp.toolset import Call, Toolset
from agent_hub.daemon.graph.requests import DocSearch, GraphAround, GraphQuery
from agent_hub.watchers.formats.fields import Json

tools = Toolset()


@tools.add(
    "cos_doc_search",
    read_only=True,
    ignores=(
        *("mode", "source_types", "domain", "layer"),
        *("since_iso", "include_inactive", "auto_context"),
    ),
)
def doc_search(call: Call, args: DocSearch) -> Json:
    """Search the project's Markdown files, tasks included, as they are on disk now.

    Each hit is one section, with its file, line and headings.
    """
    return call.get("/api/docs/search", **args.model_dump())


@tools.add("cos_graph_query", read_only=True)
def graph_query(call: Call, args: GraphQuery) -> Json:
    """Find tasks, sessions, files, docs and commits by words, with what is linked to them."""
    return call.get("/api/graph/query", **args.model_dump())


@tools.add("cos_graph_context", read_only=True)
def graph_context(call: Call, args: GraphAround) -> Json:
    """Show what is linked to one file, doc, task, commit or session.

    For a file: the tasks and agents that touched it, its commits, and the docs that name it.
    For a task: its dependencies and dependents, sessions, commits and files.
    """
    return call.get("/api/graph/context", **args.model_dump())
