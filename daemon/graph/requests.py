"""The questions to the doc index and the graph, which the routes and the MCP tools share."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from agent_hub.daemon.core.model import Input
from agent_hub.daemon.graph.model import Direction, NodeKind, SourceType

MAX_QUERY_CHARACTERS = 500


def _split(value: Any) -> Any:
    """Take `task,doc` for a list, as a model or a URL often spells one."""
    parts = value if isinstance(value, list) else [value]
    return [word for part in parts for word in str(part).replace(",", " ").split()]


class DocSearch(Input):
    query: str = Field(max_length=MAX_QUERY_CHARACTERS, description="Plain words, never syntax.")
    limit: int = Field(default=5, ge=1, le=50)
    source_type: SourceType | None = Field(default=None, description="Only docs, or only tasks.")


class GraphQuery(Input):
    q: str = Field(
        max_length=MAX_QUERY_CHARACTERS, description="Words of a title, a path or an id."
    )
    kinds: Annotated[list[NodeKind], BeforeValidator(_split)] = Field(
        default_factory=list, description="Match only these kinds."
    )
    limit: int = Field(default=10, ge=1, le=50, description="The most matches.")
    max_hops: int = Field(default=1, ge=0, le=4, description="How far to look around them.")


class GraphAround(Input):
    uid_or_name: str = Field(
        max_length=4096, description="A file's path, a task's or session's id, a sha, or a uid."
    )
    direction: Direction = Field(default="both", description="Which edges to follow.")
    depth: int = Field(default=1, ge=1, le=4)
    limit: int = Field(default=50, ge=1, le=500, description="The most neighbours.")
