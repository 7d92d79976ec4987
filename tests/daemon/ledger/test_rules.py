import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.ledger import rules
from agent_hub.daemon.ledger.model import Annotation, Entry, Ledger


def entry(id, answer="Yes", section="scope", parent="", question="Why?"):
    return Entry(id=id, section=section, question=question, answer=answer, parent=parent)


def faults(*entries, dismissed=()):
    failures = rules.validate(Ledger(entries=list(entries), dismissed=list(dismissed)))
    assert all(failure.question.endswith("?") for failure in failures)
    return [(failure.kind, failure.id) for failure in failures]


@pytest.mark.parametrize(
    ("header", "tag"),
    [
        ("Auth method", "auth_method"),
        (" CI/CD <now> ", "ci_cd_now"),
        ("Größe & Café", "grosse_cafe"),
        ("2FA", "about_2fa"),
        ("データ", "general"),
        ("1/3", "general"),
        ("", "general"),
        (None, "general"),
    ],
)
def test_a_header_becomes_a_tag(header, tag):
    assert rules.section_of(header) == tag


@given(st.text(max_size=200))
def test_any_header_gives_a_valid_section(header):
    assert faults(entry("E1", section=rules.section_of(header))) == []


def test_a_round_and_the_outline_read_as_the_format_says():
    first = entry("E1", "SQLite", "storage", question="Which database?")
    other = entry("E2", "src/ and tests/", question="Which folders may change?")
    child = entry("E3", "Yes", "storage", "E1", "In WAL mode?")
    assert rules.round_text([other]) == (
        "New:\nE2 [scope] Which folders may change? = src/ and tests/\n"
    )
    assert rules.outline([first, other, child]) == (
        "## Ledger\n\n"
        "### storage\n"
        "- Which database? SQLite (E1)\n"
        "  - In WAL mode? Yes (E3, refines E1)\n\n"
        "### scope\n"
        "- Which folders may change? src/ and tests/ (E2)\n"
    )


def test_a_child_of_another_section_stays_under_its_parent():
    text = rules.outline([entry("E1"), entry("E2", "One\nTwo", "tests", "E1")])
    assert text.endswith("- Why? Yes (E1)\n  - Why? One\n    Two (E2, refines E1, in tests)\n")


def test_the_outline_of_an_invalid_ledger_loses_no_entry():
    entries = [entry("E1", parent="E2"), entry("E2", parent="E1"), entry("E3", parent="E9")]
    assert rules.outline(entries).count("- Why? Yes") == 3


def test_a_long_chain_of_parents_needs_no_recursion():
    chain = [entry(f"E{n}", parent=f"E{n - 1}" if n > 1 else "") for n in range(1, 3001)]
    assert faults(*chain) == []
    assert len(rules.outline(chain)) < 100 * len(chain)


def test_every_failure_is_reported():
    assert faults() == [("empty", None)]
    assert faults(
        entry("E1", "As in E9", parent="E2"),
        entry("E2", parent="E1"),
        entry("E2"),
        entry("E2.1"),
        entry("E5", section="Auth method", parent="E8"),
        entry("E4", parent="E6"),
        entry("E6", parent="E6"),
        entry("E7\n", section="scope\n"),
    ) == [
        ("duplicate_id", "E2"),
        ("malformed_id", "E2.1"),
        ("id_order", "E4"),
        ("malformed_id", "E7\n"),
        ("bad_section", "E5"),
        ("bad_section", "E7\n"),
        ("parent_cycle", "E1"),
        ("parent_cycle", "E6"),
        ("missing_parent", "E5"),
        ("later_parent", "E4"),
        ("missing_citation", "E1"),
    ]


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("See E1, E2.1 and (E3).", ["E1", "E2.1", "E3"]),
        ("As in E1. 2 is enough", ["E1"]),
        ("Ignore `E501` and ``a `E502` b``, not E503", ["E503"]),
        ("```\nnoqa: E501\n```\nE4", ["E4"]),
        ("A lone ` hides nothing: E7", ["E7"]),
        ("E2E tests, 1.5E3 rows, CVE2024", []),
    ],
)
def test_what_is_a_citation(answer, cited):
    assert rules.citations(answer) == cited


def test_a_sentence_can_be_cited_if_it_exists():
    first = entry("E1", "Only src/.\nLeave the rest alone.")
    assert faults(first, entry("E2", "As E1.1 and E1.2 say")) == []
    assert faults(first, entry("E2", "As E1.3 says")) == [("missing_citation", "E2")]


def test_a_lint_code_can_be_dismissed():
    lint = entry("E1", "Ignore E501")
    assert faults(lint) == [("missing_citation", "E1")]
    assert faults(lint, dismissed=["E501"]) == []


def test_an_annotation_changes_only_section_and_parent():
    entries = [entry("E1"), entry("E2", parent="E1")]
    moved = rules.annotated(entries, Annotation(id="E2", section="tests"))
    assert moved == [entry("E1"), entry("E2", "Yes", "tests", "E1")]
    assert rules.annotated(entries, Annotation(id="E2", parent="")) == [entry("E1"), entry("E2")]


@pytest.mark.parametrize(
    ("id", "section", "parent", "cause"),
    [
        ("E3", "scope", None, "it has E1 to E2"),
        ("E1", "Auth method", None, "such as auth_method"),
        ("E1", None, "E1", "earlier entry"),
        ("E1", None, "E2", "earlier entry"),
        ("E2", None, "E9", "earlier entry"),
    ],
)
def test_an_annotation_that_would_break_the_ledger_is_refused(id, section, parent, cause):
    note = Annotation(id=id, section=section, parent=parent)
    with pytest.raises(Invalid, match=cause):
        rules.annotated([entry("E1"), entry("E2")], note)
