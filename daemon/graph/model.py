"""The graph's vocabulary, the facts from which it is built, and its answers."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from agent_hub.daemon.core.model import Model

NodeKind = Literal["task", "session", "file", "doc", "commit"]
Relation = Literal[
    "depends_on",  # task to task
    "references",  # task or doc to a file, doc or task
    "committed",  # task or session to commit
    "changed",  # commit to file or doc
    "edited",  # session to file or doc
    "touched",  # task or session to a file or doc that one of its commits changed
    "created",  # session to task
    "holds",  # session to task
    "worked_on",  # session to task
]
Direction = Literal["in", "out", "both"]
SourceType = Literal["doc", "task"]

TASK_ID = re.compile(r"\bTASK-(?:[A-Z][A-Z0-9]{0,20}-)?\d{3,}\b")


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdx"))


def source_type(path: str) -> SourceType:
    return "task" if TASK_ID.match(path.rpartition("/")[2].upper()) else "doc"


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    at: float | None
    subject: str | None
    files: tuple[str, ...]
    session_id: str | None = None


@dataclass(frozen=True, slots=True)
class Document:
    path: str
    title: str | None
    # Paths from the project's root, and task ids.
    links: tuple[str, ...]

    @property
    def kind(self) -> SourceType:
        return source_type(self.path)


@dataclass(frozen=True, slots=True)
class Section:
    heading_path: str
    line: int
    content: str


@dataclass(frozen=True, slots=True)
class TaskFacts:
    id: str
    title: str
    status: str
    depends_on: tuple[str, ...] = ()
    # Paths from the project's root, and task ids.
    references: tuple[str, ...] = ()
    # Whole or abbreviated shas.
    commits: tuple[str, ...] = ()
    creator: str | None = None
    owner: str | None = None
    contributors: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SessionFacts:
    session_id: str
    title: str | None = None
    edited: tuple[str, ...] = ()


class Node(Model):
    uid: str = Field(description="`<kind>:<name>`, where the name is an id, a sha or a path.")
    kind: NodeKind
    name: str
    title: str | None = None
    state: str | None = Field(default=None, description="A task's status, a session's lifecycle.")
    at: float | None = Field(default=None, description="When a commit was made.")
    hops: int = Field(default=0, description="The distance from what was asked for.")


class Edge(Model):
    source: str
    relation: Relation
    target: str


class Subgraph(Model):
    nodes: list[Node] = Field(description="The nearest first.")
    edges: list[Edge] = Field(description="All that join two of these nodes.")
    truncated: bool = Field(description="More nodes were in reach than the limit allows.")


class GraphMatches(Subgraph):
    matches: list[str] = Field(description="The uids that match the query, the best first.")


class GraphContext(Subgraph):
    node: Node


class DocHit(Model):
    """A part of a Markdown file, under one heading."""

    source_path: str
    source_type: SourceType
    heading_path: str = Field(description="The headings above it, joined by ` > `.")
    line: int
    content: str
    score: float = Field(description="Higher is better. It compares hits of one search only.")
    mtime: float


class DocHits(Model):
    root: str = Field(description="The checkout that was searched.")
    hits: list[DocHit]
    skipped: list[str] = Field(description="What could not be searched, and why.")
