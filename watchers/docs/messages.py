"""What `search.py` and its child processes send to each other."""

from dataclasses import dataclass
from pathlib import Path

from agent_hub.daemon.graph.model import DocHits, Document


@dataclass(frozen=True, slots=True)
class ContentsRequest:
    # The folder that holds one index for each checkout.
    indexes: Path
    root: str


@dataclass(frozen=True, slots=True)
class SearchRequest:
    indexes: Path
    root: str
    query: str
    limit: int
    kind: str | None
    board: str


Request = ContentsRequest | SearchRequest


@dataclass(frozen=True, slots=True)
class Contents:
    files: frozenset[str]
    documents: list[Document]


@dataclass(frozen=True, slots=True)
class DocAnswer:
    result: Contents | DocHits
    # The absolute paths of the files that took too long to parse.
    slow_files: list[str]


SLOW_FILE = "finding its headings took too long, so it is searched as plain text"
