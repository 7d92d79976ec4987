"""Making a ledger into an XML prompt, and proving that a prompt says only what its ledger does."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import islice

from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.ledger import rules
from agent_hub.daemon.ledger.model import Entry, FailureKind, Ledger, LedgerFailure, Validation
from agent_hub.daemon.ledger.sentences import sentences

MAX_PROMPT_FAILURES = 1000
_INDENT = "    "
# XML has no way to write these, not even as character references.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARK = re.compile(r"(E[0-9]{1,9})(?:\.([1-9][0-9]{0,8}))?(?:\s*:\s*(.*))?", re.DOTALL)
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")
_FAILURES_NAMED = 10


def assemble(ledger: Ledger) -> str:
    """Return the prompt. Raises Conflict for an invalid ledger, which is never mended silently."""
    if failures := rules.validate(ledger):
        named = [failure.message for failure in failures[:_FAILURES_NAMED]]
        if len(failures) > len(named):
            named.append(f"{len(failures) - len(named)} more")
        if any(failure.cited for failure in failures):
            named.append("an id that is no citation can be dismissed")
        raise Conflict(f"the ledger is not valid: {'; '.join(named)}")
    sections: defaultdict[str, list[str]] = defaultdict(list)
    for entry in rules.in_force(ledger.entries):
        sections[entry.section] += (f"{_INDENT}{line}\n" for line in _lines(entry))
    return "\n".join(f"<{tag}>\n{''.join(lines)}</{tag}>\n" for tag, lines in sections.items())


def _lines(entry: Entry) -> Iterator[str]:
    parts = sentences(_writable(entry.answer)) or [""]
    for number, sentence in enumerate(parts, 1):
        id = entry.id if len(parts) == 1 else f"{entry.id}.{number}"
        yield f"<!-- {id}: {_comment(entry.question)} -->" if number == 1 else f"<!-- {id} -->"
        if sentence:
            # Later lines are not indented, because that would change code.
            yield escape(sentence, quote=False)


def _writable(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def _fold(text: str) -> str:
    return " ".join(_writable(text).split())


def _comment(question: str) -> str:
    """Fit a question into a comment, which has no escapes and may not hold two hyphens in a row."""
    return re.sub("-(?=-)", "- ", _fold(question))


def check(ledger: Ledger, prompt: str | None = None) -> Validation:
    """Validate a ledger and, if given, a prompt that claims to be assembled from it."""
    failures = rules.validate(ledger)
    if prompt is not None:
        failures += islice(_check_prompt(ledger, prompt), MAX_PROMPT_FAILURES)
    return Validation(valid=not failures, failures=failures)


@dataclass(slots=True)
class _Passage:
    """The text that follows one XML comment, or that has no comment before it."""

    section: str | None
    comment: str | None
    chunks: list[str] = field(default_factory=list)


def _passages(prompt: str) -> list[_Passage]:
    """Parse a prompt. Raises Invalid. Inside the wrapping element no entity can be declared."""
    from xml.parsers import expat  # imported here to keep an idle daemon small

    passages: list[_Passage] = []
    open_tags: list[str] = []
    parser = expat.ParserCreate()

    def begin(comment: str | None = None) -> None:
        passages.append(_Passage(open_tags[-1] if len(open_tags) > 1 else None, comment))

    def refuse(what: str) -> None:
        raise Invalid(f"{what}: line {parser.CurrentLineNumber}")

    def enter(tag: str, attributes: dict[str, str]) -> None:
        if attributes or len(open_tags) > 1:
            refuse(f"<{tag}> has attributes or lies inside a section")
        open_tags.append(tag)
        begin()

    def leave(tag: str) -> None:
        open_tags.pop()
        begin()

    parser.StartElementHandler = enter
    parser.EndElementHandler = leave
    parser.CommentHandler = begin
    parser.CharacterDataHandler = lambda text: passages[-1].chunks.append(text)
    parser.ProcessingInstructionHandler = lambda *_: refuse("a processing instruction")
    try:
        parser.Parse(f"<prompt>{_writable(_DECLARATION.sub('', prompt))}</prompt>", True)
    except expat.ExpatError as error:
        raise Invalid(str(error)) from None
    return passages


def _check_prompt(ledger: Ledger, prompt: str) -> Iterator[LedgerFailure]:
    """Compare each passage with its entry, then each entry with its passages.

    Sentences are not split again here, so a prompt stays valid when the splitter changes. A part
    of a sentence can say the opposite of the whole, so every answer must be there in full.
    """
    try:
        passages = _passages(prompt)
    except Invalid as error:
        yield _failure("malformed_prompt", None, f"the prompt is not in the format: {error}")
        return
    later = rules.successors(ledger.entries)
    entries = {entry.id: entry for entry in rules.in_force(ledger.entries)}
    answers = {id: _fold(entry.answer) for id, entry in entries.items()}
    questions = {id: _comment(entry.question) for id, entry in entries.items()}
    quoted: defaultdict[str, list[str]] = defaultdict(list)
    misquoted: set[str] = set()
    # The search goes on from the last sentence, so a long answer is read only once.
    reached = dict.fromkeys(entries, 0)
    for passage in passages:
        text = _fold("".join(passage.chunks))
        mark = _MARK.fullmatch(_fold(passage.comment or ""))
        if mark is None:
            if stray := _fold(f"{passage.comment or ''} {text}"):
                yield _failure("unattributed_text", None, f'no id stands for "{one_line(stray)}"')
            continue
        root, number, question = mark[1], int(mark[2] or 1), mark[3]
        id = f"{root}.{number}" if mark[2] else root
        if root in later:
            yield _failure("superseded", id, f"the prompt has {id}, which {later[root]} supersedes")
            continue
        if root not in entries:
            yield _failure("unknown_id", id, f"the prompt names {id}, which does not exist")
            continue
        quoted[root].append(text)
        at = answers[root].find(text, reached[root])
        reached[root] = max(at, reached[root])
        if at < 0 and text not in answers[root]:
            misquoted.add(root)
            yield _failure("invented_text", id, f'{root} does not say "{one_line(text)}"')
        elif number != len(quoted[root]) and root not in misquoted:
            misquoted.add(root)
            message = f"{id} stands where sentence {len(quoted[root])} of {root} belongs"
            yield _failure("unknown_id", id, message)
        if question is not None and question != questions[root]:
            yield _failure("changed_question", id, f'{root} did not ask "{one_line(question)}"')
        if passage.section != entries[root].section:
            yield _failure("wrong_section", id, f"{id} belongs in <{entries[root].section}>")
    for id, answer in answers.items():
        if id not in quoted:
            yield _failure("omitted", id, f"the prompt leaves out {id}")
        elif id not in misquoted and "".join(quoted[id]).replace(" ", "") != answer.replace(
            " ", ""
        ):
            yield _failure("omitted", id, f"the prompt does not give {id} whole, once and in order")


def _failure(kind: FailureKind, id: str | None, message: str) -> LedgerFailure:
    question = "The prompt differs from the ledger. Should it be assembled again?"
    return LedgerFailure(kind=kind, id=id, message=message, question=question)
