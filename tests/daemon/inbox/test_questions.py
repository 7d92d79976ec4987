import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.inbox.questions import Ask, Choice, Need, Reply, decide
from agent_hub.watchers.agents.claude.dialogs import describe, verdict

CHOICES = [Choice(label="a"), Choice(label="b")]
NEED = Need(
    asks=[
        Ask(question="One?", choices=CHOICES),
        Ask(question="Some?", choices=CHOICES, multi_select=True, free_text=False),
    ]
)
KEYS = st.sampled_from(["questions", "question", "options", "label", "header", "plan", "command"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


def test_answers_keep_their_text_exactly():
    reply = Reply(allow=True, answers={"One?": " my own,\nwords ", "Some?": ["b", "a", "b"]})
    assert decide(NEED, reply).answers == {"One?": [" my own,\nwords "], "Some?": ["b", "a"]}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({"answers": {"One?": "a"}}, "no answer to 'Some"),
        ({"answers": {"One?": " ", "Some?": "a"}}, "no answer to 'One"),
        ({"answers": {"One?": ["a", "b"], "Some?": "a"}}, "takes one answer"),
        ({"answers": {"One?": "a", "Some?": "c"}}, "only these"),
        ({"answers": {"One?": "a", "Some?": "a", "Other?": "a"}}, "did not ask"),
        ({"answers": {"One?": "a"}, "allow": False}, "refusal carries no"),
    ],
)
def test_a_reply_that_does_not_fit_is_refused(reply, words):
    with pytest.raises(Invalid, match=words):
        decide(NEED, Reply(**{"allow": True} | reply))


def test_a_note_beside_an_allow_is_refused_and_a_blank_one_is_none():
    with pytest.raises(Invalid, match="takes no note with an approval"):
        decide(Need(kind="plan"), Reply(allow=True, message="Skip step 2"))
    assert decide(Need(), Reply(allow=True, message=" ")).allow


@given(st.sampled_from(["AskUserQuestion", "ExitPlanMode", "Bash"]), st.dictionaries(KEYS, JSON))
def test_any_input_of_a_tool_makes_an_item_that_can_be_sent(name, tool_input):
    need = Need.model_validate(describe(name, tool_input))
    assert Need.model_validate_json(need.model_dump_json()) == need
    assert need.tool_input.keys() == tool_input.keys()


@given(JSON)
def test_nothing_but_true_allows(allow):
    assert (verdict({}, {"allow": allow})["behavior"] == "allow") == (allow is True)
