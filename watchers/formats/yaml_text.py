"""Reading YAML that a person typed, within limits, with errors that name the line."""

from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from agent_hub.daemon.core.errors import Invalid

MAX_DEPTH = 20
# What the document may grow to once every alias is written out.
MAX_NODES = 20_000


def load(text: str, *, first_line: int = 1) -> Any:
    """Parse one document, keeping comments and line numbers. Raises Invalid: `line N: …`."""
    try:
        _check_limits(text, first_line)
        return YAML().load(text)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = str(error.problem or error.context).split(" with value ")[0]
        raise Invalid(f"line {first_line + (mark.line if mark else 0)}: {problem}") from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, AttributeError) as error:
        # A bad date, or a tag on the wrong kind of value, raises a plain exception.
        position = getattr(error, "position", 0)
        line = first_line + text.count("\n", 0, position)
        raise Invalid(f"line {line}: {str(error).partition(chr(10))[0] or 'bad YAML'}") from None


def load_shipped(text: str) -> Any:
    """Parse a document of our own. It needs no limits or line numbers, which take twice as long."""
    return YAML(typ="safe", pure=True).load(text)


def _check_limits(text: str, first_line: int) -> None:
    sizes: dict[str, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    nodes = 0
    for event in YAML().parse(text):
        line = first_line + event.start_mark.line
        if isinstance(event, events.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                raise Invalid(f"line {line}: the alias *{event.anchor} contains itself")
            nodes += sizes.get(event.anchor, 1)
        elif isinstance(event, events.CollectionStartEvent):
            open_nodes.append((event.anchor, nodes))
            nodes += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            if anchor:
                sizes[anchor] = nodes - before
        else:
            nodes += 1
        if len(open_nodes) > MAX_DEPTH:
            raise Invalid(f"line {line}: it is nested more than {MAX_DEPTH} levels deep")
        if nodes > MAX_NODES:
            raise Invalid(f"line {line}: it has over {MAX_NODES:,} values, counting aliases")
