"""Records that are written again, and records that are nobody's words."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_hub.daemon.history.chat import Window
from agent_hub.daemon.history.digest import Transcript
from agent_hub.watchers.agents.claude.digest import digest
from agent_hub.watchers.agents.claude.pages import read_page
from agent_hub.watchers.agents.claude.turn import TurnTracker
from agent_hub.watchers.formats.jsonl import decode
from tests.rig.transcripts import Script


@pytest.fixture
def script(tmp_path):
    return Script.under(tmp_path)


def read(script, budget=1 << 30, **window):
    """Give the facts, the passages and a page."""
    own = Transcript(str(script.path), script.sdk_uuid)
    steps = [digest(own, None, budget)]
    while steps[-1].more:
        steps.append(digest(own, steps[-1].state, budget))
    passages = [passage.text for step in steps for passage in step.passages]
    return steps[-1].facts, passages, read_page(own, steps[-1].state, Window(**window))


def said(page, role="user"):
    blocks = (block for one in page.messages if one.role == role for block in one.blocks)
    return [block.text for block in blocks if block.type == "text"]


@settings(max_examples=25, deadline=None)
@given(
    steps=st.lists(st.tuples(st.integers(1, 20), st.integers(0, 99), st.booleans()), max_size=4),
    budget=st.sampled_from([1, 3000, 1 << 30]),
)
def test_repeats_count_once_and_hide_no_turn(tmp_path_factory, steps, budget):
    script, prompts = Script.under(tmp_path_factory.mktemp("config")), []
    for turns, start, compacts in steps:
        for _ in range(turns):
            prompts.append(f"turn {len(prompts)}")
            script.turn(prompts[-1])
        lines = script.path.read_bytes().splitlines(keepends=True)
        again = lines[start % len(lines) :][:7]
        script.raw(b"".join(again))
        if compacts:
            script.leaf = decode(again[-1])["uuid"]
            script.compact()
    last = script.turn("last")
    facts, passages, page = read(script, budget, limit=500)
    assert said(page) == [text for text in passages if text != "ok"] == [*prompts, "last"]
    assert facts.prompts == len(prompts) + 1
    assert read(script, around=page.messages[0].uuid, limit=1)[2].messages == page.messages[:1]
    assert page.messages[-1].uuid == last


def test_going_back_into_repeated_turns_is_still_a_rewind(script):
    first = script.turn("one")
    script.turn("two")
    script.raw(script.path.read_bytes())
    script.turn("three", parentUuid=first)
    assert said(read(script)[2]) == ["one", "three"]
    assert said(read(script, rewound=True)[2]) == ["one", "two", "three"]


def test_a_live_turn_passes_over_repeats(script):
    script.turn("one", "first")
    early = script.path.read_bytes()
    script.turn("two", "second")
    script.raw(early)
    tracker = TurnTracker()
    for line in script.path.read_bytes().splitlines():
        tracker.feed(decode(line))
    assert tracker.turn().last_reply == "second"


def test_only_what_the_user_and_the_agent_said_is_theirs(script):
    opened = {"type": "text", "text": "<ide_opened_file>tides.py</ide_opened_file>"}
    script.prompt('<teammate-message teammate_id="lead" color="red">\nDo it\n</teammate-message>')
    script.prompt("From next door", origin={"kind": "peer"})
    script.prompt([opened])
    script.turn([opened, {"type": "text", "text": "Sort it"}], "Sorted")
    script.prompt("<ide_selection>x = 1</ide_selection>\nWhy <ide_selection>?")
    script.reply("No response requested.", model="<synthetic>")
    facts, passages, page = read(script)
    assert (facts.title, facts.prompts) == ("Sort it", 2)
    assert passages == ["Sort it", "Sorted", "Why <ide_selection>?"]
    assert (said(page), said(page, "assistant")) == (passages[::2], ["Sorted"])
    assert page.messages[0].blocks[0].text == "Message from lead: Do it"
    tracker = TurnTracker()
    for line in script.path.read_bytes().splitlines():
        tracker.feed(decode(line))
    assert (tracker.turn().title, tracker.turn().last_reply) == ("Sort it", "Sorted")
