"""What makes a ledger valid, and how it reads as text."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.ledger.model import Amendment, Annotation, Entry, Ledger, LedgerFailure
from agent_hub.daemon.ledger.sentences import code_spans, is_inside, sentences

DEFAULT_SECTION = "general"
MAX_SECTION_LENGTH = 64
SECTION_RULE = (
    f"up to {MAX_SECTION_LENGTH} lower-case letters, digits and underscores, with no digit first"
)
_SECTION = re.compile(rf"[a-z_][a-z0-9_]{{0,{MAX_SECTION_LENGTH - 1}}}")
_ID = re.compile(r"E[1-9][0-9]{0,8}")
_CITATION = re.compile(r"(?<!\w)(E[0-9]{1,9})(?:\.([0-9]{1,9}))?(?!\w)")
# Past this the outline stops indenting, or a long chain's text would grow with its square.
_MAX_INDENT = 12


def entry_id(number: int) -> str:
    return f"E{number}"


def section_of(header: str | None) -> str:
    """Make a question's header into a tag: `Auth method` gives `auth_method`."""
    letters = unicodedata.normalize("NFKD", header or "").casefold()
    unaccented = "".join(char for char in letters if not unicodedata.combining(char))
    tag = "_".join(re.findall("[a-z0-9]+", unaccented))
    if not re.search("[a-z]", tag):
        return DEFAULT_SECTION
    return (f"about_{tag}" if tag[0].isdigit() else tag)[:MAX_SECTION_LENGTH].rstrip("_")


def annotated(entries: Sequence[Entry], note: Annotation) -> list[Entry]:
    """Return the entries with one's section or parent changed. Raises Invalid."""
    id, section, parent = note.id, note.section, note.parent
    ids = [entry.id for entry in entries]
    _find(entries, id)
    if section is not None and not _SECTION.fullmatch(section):
        raise Invalid(
            f"{_quote(section)} is no section name: use {SECTION_RULE}, "
            f"such as {section_of(section)}"
        )
    if parent and parent not in ids[: ids.index(id)]:
        raise Invalid(f"the parent of {id} must be an earlier entry, and {_quote(parent)} is not")
    changes = note.model_dump(exclude_none=True)
    return [entry.model_copy(update=changes) if entry.id == id else entry for entry in entries]


def amended(entries: Sequence[Entry], amendment: Amendment) -> Entry:
    """Return the entry to be amended. Raises Invalid, or Conflict if it is superseded."""
    entry = _find(entries, amendment.id)
    if not amendment.answer.strip():
        raise Invalid(f"The new answer is empty. Say what you decide instead of {entry.id}.")
    later, newest = successors(entries), entry.id
    while newest in later:
        newest = later[newest]
    if newest != entry.id:
        raise Conflict(
            f"{entry.id} has been superseded: the answer is now {newest}, "
            f"{_quote(_find(entries, newest).answer)}. Amend {newest} if that is wrong too."
        )
    if amendment.answer.strip() == entry.answer.strip():
        raise Invalid(f"{entry.id} already has this answer, so nothing was amended.")
    return entry


def _find(entries: Sequence[Entry], id: str) -> Entry:
    if entry := next((entry for entry in entries if entry.id == id), None):
        return entry
    known = f"it has {entries[0].id} to {entries[-1].id}" if entries else "it is empty"
    raise Invalid(f"the ledger has no entry {_quote(id)}: {known}")


def successors(entries: Sequence[Entry]) -> dict[str, str]:
    """Map each superseded entry's id to the first later entry that supersedes it."""
    found: dict[str, str] = {}
    earlier: set[str] = set()
    for entry in entries:
        if entry.supersedes and entry.supersedes in earlier:
            found.setdefault(entry.supersedes, entry.id)
        earlier.add(entry.id)
    return found


def in_force(entries: Sequence[Entry]) -> list[Entry]:
    superseded = successors(entries)
    return [entry for entry in entries if entry.id not in superseded]


def citations(answer: str) -> list[str]:
    """Return the ids that an answer mentions outside backticks, each once."""
    code = code_spans(answer)
    found = (cited for cited in _CITATION.finditer(answer) if not is_inside(cited.start(), code))
    return list(dict.fromkeys(cited[0] for cited in found))


def validate(ledger: Ledger) -> list[LedgerFailure]:
    """Return every failure, not just the first."""
    if not ledger.entries:
        question = "Nothing has been decided yet. What should be built?"
        return [
            LedgerFailure(kind="empty", id=None, message="the ledger is empty", question=question)
        ]
    return [
        *_check_ids(ledger.entries),
        *_check_sections(ledger.entries),
        *_check_parents(ledger.entries),
        *_check_supersedes(ledger.entries),
        *_check_citations(ledger),
    ]


def _check_ids(entries: Sequence[Entry]) -> Iterator[LedgerFailure]:
    seen: set[str] = set()
    previous = 0
    for entry in entries:
        id, question = entry.id, f"Which id should {_quote(entry.question)} have?"
        if not _ID.fullmatch(id):
            message = f"{_quote(id)} is no entry id: ids are E1, E2 and so on"
            yield LedgerFailure(kind="malformed_id", id=id, message=message, question=question)
            continue
        if id in seen:
            message = f"{id} is the id of more than one entry"
            yield LedgerFailure(kind="duplicate_id", id=id, message=message, question=question)
        elif int(id[1:]) < previous:
            message = f"{id} comes after {entry_id(previous)}, and ids must rise"
            yield LedgerFailure(kind="id_order", id=id, message=message, question=question)
        seen.add(id)
        previous = int(id[1:])


def _check_sections(entries: Sequence[Entry]) -> Iterator[LedgerFailure]:
    for entry in entries:
        if not _SECTION.fullmatch(entry.section):
            yield LedgerFailure(
                kind="bad_section",
                id=entry.id,
                message=f"{entry.id} has the section {_quote(entry.section)}: use {SECTION_RULE}",
                question=f"Should the section of {entry.id} be {section_of(entry.section)}?",
            )


def _check_parents(entries: Sequence[Entry]) -> Iterator[LedgerFailure]:
    parents = {entry.id: entry.parent for entry in reversed(entries)}
    in_cycle: set[str] = set()
    for cycle in _cycles(parents, [entry.id for entry in entries]):
        in_cycle.update(cycle)
        yield LedgerFailure(
            kind="parent_cycle",
            id=cycle[0],
            message=f"the parents form a cycle: {one_line(' -> '.join([*cycle, cycle[0]]))}",
            question=f"Which of {one_line(', '.join(cycle))} refines no other?",
        )
    earlier: set[str] = set()
    for entry in entries:
        id, parent = entry.id, entry.parent
        question = f"Which earlier entry does {id} refine, if any?"
        if parent and parent not in parents:
            message = f"{id} has the parent {_quote(parent)}, which does not exist"
            yield LedgerFailure(kind="missing_parent", id=id, message=message, question=question)
        elif parent and parent not in earlier and id not in in_cycle:
            message = f"{id} has the parent {parent}, which is not an earlier entry"
            yield LedgerFailure(kind="later_parent", id=id, message=message, question=question)
        earlier.add(id)


def _cycles(parents: dict[str, str], order: list[str]) -> Iterator[list[str]]:
    visited: set[str] = set()
    for id in order:
        path: list[str] = []
        while id and id in parents and id not in visited:
            visited.add(id)
            path.append(id)
            id = parents[id]
        if id in path:
            yield path[path.index(id) :]


def _check_supersedes(entries: Sequence[Entry]) -> Iterator[LedgerFailure]:
    later = successors(entries)
    for entry in entries:
        id, old = entry.id, entry.supersedes
        if old and later.get(old) != id:
            why = f"{later[old]} supersedes too" if old in later else "is not an earlier entry"
            yield LedgerFailure(
                kind="bad_supersedes",
                id=id,
                message=f"{id} supersedes {_quote(old)}, which {why}",
                question=f"Which earlier entry does {id} replace, if any?",
            )


def _check_citations(ledger: Ledger) -> Iterator[LedgerFailure]:
    answers = {entry.id: entry.answer for entry in ledger.entries}
    dismissed, later = set(ledger.dismissed), successors(ledger.entries)

    @cache
    def sentence_count(id: str) -> int:
        return len(sentences(answers[id]))

    for entry in in_force(ledger.entries):
        for cited in citations(entry.answer):
            root, _, number = cited.partition(".")
            exists = root in answers and (not number or 1 <= int(number) <= sentence_count(root))
            if cited in dismissed:
                continue
            if not exists:
                yield LedgerFailure(
                    kind="missing_citation",
                    id=entry.id,
                    cited=cited,
                    message=f"{entry.id} cites {cited}, which does not exist",
                    question=f"Your answer to {_quote(entry.question)} mentions `{cited}`. "
                    "Is that one of your decisions, or something else, such as an error code?",
                )
            elif root in later and root != entry.supersedes:
                yield LedgerFailure(
                    kind="superseded_citation",
                    id=entry.id,
                    cited=cited,
                    message=f"{entry.id} cites {cited}, which {later[root]} supersedes",
                    question=f"Your answer to {_quote(entry.question)} rests on {cited}, which "
                    "you have changed since. Does that answer still stand?",
                )


def round_text(entries: Sequence[Entry]) -> str:
    """Show one round's entries."""
    lines = (
        f"{e.id} [{e.section}] {e.question} = {e.answer}"
        + (f" (supersedes {e.supersedes})" if e.supersedes else "")
        for e in entries
    )
    return "\n".join(["New:", *(_indent_rest(line, "    ") for line in lines)]) + "\n"


def outline(entries: Sequence[Entry]) -> str:
    """Show a ledger by section, a child under its parent. An invalid one loses no entry."""
    sections: dict[str, list[int]] = {}
    children: defaultdict[int, list[int]] = defaultdict(list)
    earlier: dict[str, int] = {}
    for index, entry in enumerate(entries):
        roots = sections.setdefault(entry.section, [])
        has_parent = entry.parent and entry.parent in earlier
        (children[earlier[entry.parent]] if has_parent else roots).append(index)
        earlier.setdefault(entry.id, index)

    lines, later = ["## Ledger"], successors(entries)
    for section, roots in sections.items():
        if roots:
            lines += ["", f"### {section}"]
        stack = [(index, 0) for index in reversed(roots)]
        while stack:
            index, depth = stack.pop()
            entry, indent = entries[index], "  " * min(depth, _MAX_INDENT)
            notes = entry.id + (f", refines {entry.parent}" if entry.parent else "")
            notes += f", in {entry.section}" if entry.section != section else ""
            notes += f", supersedes {entry.supersedes}" if entry.supersedes else ""
            notes += f", superseded by {later[entry.id]}" if entry.id in later else ""
            item = f"{indent}- {entry.question} {entry.answer} ({notes})"
            lines.append(_indent_rest(item, indent + "  "))
            stack += [(child, depth + 1) for child in reversed(children[index])]
    return "\n".join(lines if entries else [*lines, "", "No decisions yet."]) + "\n"


def _indent_rest(text: str, indent: str) -> str:
    """Indent all lines but the first, so that none can pass for an entry of its own."""
    return f"\n{indent}".join(text.splitlines())


def _quote(text: str) -> str:
    """Quote text so that a stray space or line break in it shows."""
    return json.dumps(text if len(text) <= 80 else f"{text[:79]}…", ensure_ascii=False)
