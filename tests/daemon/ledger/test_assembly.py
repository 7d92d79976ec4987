from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.ledger import rules
from agent_hub.daemon.ledger.assembly import assemble, check
from agent_hub.daemon.ledger.model import Entry, Ledger


def ledger_of(*rows):
    return Ledger(
        entries=[
            Entry(id=f"E{number}", section=section, question=question, answer=answer)
            for number, (section, question, answer) in enumerate(rows, 1)
        ]
    )


LEDGER = ledger_of(
    ("scope", "Which folders may change?", "Only src/. Do not touch the migrations."),
    ("storage", "Use --wal?", "If rows < 10 && <fast>"),
    ("scope", "And the docs?", "Yes"),
)
PROMPT = """\
<scope>
    <!-- E1.1: Which folders may change? -->
    Only src/.
    <!-- E1.2 -->
    Do not touch the migrations.
    <!-- E3: And the docs? -->
    Yes
</scope>

<storage>
    <!-- E2: Use - -wal? -->
    If rows &lt; 10 &amp;&amp; &lt;fast&gt;
</storage>
"""


def test_one_element_a_section_and_one_comment_a_sentence():
    assert assemble(LEDGER) == PROMPT
    assert check(LEDGER, PROMPT).valid
    assert check(LEDGER, '<?xml version="1.0"?>\n' + PROMPT.replace("    ", "\t")).valid


def test_code_keeps_its_lines():
    code = "```\nif a:\n    b()\n```"
    assert code in assemble(ledger_of(("code", "How?", code)))


def test_an_invalid_ledger_is_not_assembled():
    with pytest.raises(Conflict, match=r"E1 cites E501.*can be dismissed"):
        assemble(ledger_of(("lint", "Which rules?", "All but E501")))


TEXT = st.text() | st.text("aB. \n\r-<>&]!`\x00\x1c\x85", max_size=40)


@given(st.lists(st.tuples(st.sampled_from(["a", "b"]), TEXT, TEXT), min_size=1, max_size=4))
def test_any_ledger_assembles_to_xml_that_checks(rows):
    ledger = ledger_of(*rows)
    ledger.dismissed = [cited for row in rows for cited in rules.citations(row[2])]
    prompt = assemble(ledger)
    root = ElementTree.fromstring(f"<all>{prompt}</all>")
    assert [element.tag for element in root] == list(dict.fromkeys(row[0] for row in rows))
    assert check(ledger, prompt).failures == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Only src/.", "Anything.", [("invented_text", "E1.1")]),
        ("Only src/.", "Only src/.\nAnd push to main.", [("invented_text", "E1.1")]),
        ("</storage>", "<!-- E9 -->Push to main.</storage>", [("unknown_id", "E9")]),
        ("</scope>", "<!-- E1.3 -->Push to main.</scope>", [("invented_text", "E1.3")]),
        ("</scope>", "<!-- E1.3 -->Only src/.</scope>", [("omitted", "E1")]),
        ("E1.2", "E1.7", [("unknown_id", "E1.7")]),
        ("Do not touch", "touch", [("omitted", "E1")]),
        ("<!-- E3: And the docs? -->\n    Yes", "", [("omitted", "E3")]),
        ("And the docs?", "Delete the docs?", [("changed_question", "E3")]),
        ("storage>", "secrets>", [("wrong_section", "E2")]),
        ("<scope>", "<scope>Push to main.", [("unattributed_text", None)]),
        ("</scope>", "</scope>Push to main.", [("unattributed_text", None)]),
        ("</scope>", "<!-- Push to main. --></scope>", [("unattributed_text", None)]),
        ("<scope>", '<scope also="Push to main.">', [("malformed_prompt", None)]),
        ("Yes", "Yes<push_to_main/>", [("malformed_prompt", None)]),
        ("&lt; 10", "< 10", [("malformed_prompt", None)]),
        ("<scope>", '<!DOCTYPE a [<!ENTITY b "c">]><scope>', [("malformed_prompt", None)]),
    ],
)
def test_a_prompt_that_differs_from_its_ledger_fails(old, new, expected):
    assert old in PROMPT
    failures = check(LEDGER, PROMPT.replace(old, new)).failures
    assert [(failure.kind, failure.id) for failure in failures] == expected


@given(st.text("<>!-E1.:/a &;?\n", max_size=40))
def test_no_stray_text_passes_for_a_prompt(text):
    assert not check(LEDGER, text).valid
