import pytest
from claude_agent_sdk import get_session_messages
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_hub.daemon.core.errors import Invalid, NotFound
from agent_hub.daemon.history.chat import MAX_RESULT_CHARS, Window
from agent_hub.daemon.history.digest import Transcript
from agent_hub.watchers.agents.claude.digest import digest
from agent_hub.watchers.agents.claude.pages import read_page
from tests.rig.transcripts import Script


@pytest.fixture
def script(tmp_path):
    return Script.under(tmp_path)


def read(script, subagent="", **window):
    own = Transcript(str(script.path), script.sdk_uuid)
    state = digest(own, None, 1 << 30).state
    return read_page(Transcript(own.path, own.sdk_uuid, subagent), state, Window(**window))


def texts(page):
    return [message.blocks[0].text for message in page.messages if message.role != "system"]


def spoken(messages):
    return [message.uuid for message in messages if message.role != "system"]


@settings(max_examples=40)
@given(steps=st.lists(st.one_of(st.none(), st.integers(0, 30)), min_size=1, max_size=12))
def test_any_rewinds_leave_what_the_sdk_reads(tmp_path_factory, steps):
    config = tmp_path_factory.mktemp("config")
    script, ends = Script.under(config), [None]
    for step in steps:
        if step is not None:
            script.leaf = ends[step % len(ends)]
        script.prompt("go")
        first = script.call("Read", {}, "a", reply_id=f"m{len(ends)}")
        second = script.call("Read", {}, "b", reply_id=f"m{len(ends)}")
        script.result("A", "a", parentUuid=first)
        script.result("B", "b", parentUuid=second)
        ends.append(script.reply("done"))
        script.record("system", subtype="turn_duration")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLAUDE_CONFIG_DIR", str(config))
        expected = [message.uuid for message in get_session_messages(script.sdk_uuid)]
    assert spoken(read(script).messages) == expected

    page = read(script, limit=5)
    backwards = page.messages
    while page.before:
        page = read(script, limit=5, before=page.before)
        backwards = page.messages + backwards
    page = read(script, limit=5, oldest=True)
    forwards = page.messages
    while page.has_newer:
        page = read(script, limit=5, after=page.after)
        forwards = forwards + page.messages
    assert forwards == backwards == read(script).messages
    everything = read(script, rewound=True).messages
    assert len(spoken(everything)) == 6 * len(steps)
    assert spoken(message for message in everything if not message.rewound) == expected


def test_a_cursor_gives_what_is_new_until_a_rewind_voids_it(script):
    first = script.turn("one")
    cursor = read(script).after
    assert read(script, after=cursor).messages == []
    script.turn("two")
    page = read(script, after=cursor)
    assert (texts(page), page.reset) == (["two", "ok"], False)
    script.turn("instead", parentUuid=first)
    page = read(script, after=page.after)
    assert (texts(page), page.reset) == (["one", "ok", "instead", "ok"], True)
    assert page.messages[2].blocks[0].kind == "rewind"
    with pytest.raises(Invalid):
        read(script, after="nonsense")


def test_a_page_around_a_message(script):
    uuids = [script.prompt(str(number)) for number in range(20)]
    page = read(script, around=uuids[10], limit=4)
    assert texts(page) == ["8", "9", "10", "11"]
    assert page.before and page.has_newer
    script.prompt("back", parentUuid=uuids[5])
    assert read(script, around=uuids[10], limit=1).messages[0].rewound
    with pytest.raises(NotFound):
        read(script, around="nobody")


def test_compaction_hides_nothing_even_with_a_preserved_parent(script):
    kept = script.turn("before")
    script.prompt("<command-name>/compact</command-name>")
    script.compact(preTokens=20_965)
    script.turn("after", parentUuid=kept)
    page = read(script)
    assert texts(page) == ["before", "ok", "/compact", "The story so far", "after", "ok"]
    assert page.messages[3].blocks[0].text == "Conversation compacted from 20,965 tokens"


def test_blocks(script):
    image = {"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}}
    script.prompt([{"type": "text", "text": "look"}, image])
    script.prompt("hidden", isMeta=True)
    script.reply({"type": "thinking", "thinking": "hm"})
    script.call("Edit", {"file_path": "/a.py", "old_string": "x", "new_string": "y"})
    script.raw({"type": "call-started", "toolUseId": "toolu_1", "timestamp": "2026-01-01T00:00Z"})
    output = [{"type": "text", "text": "z" * (MAX_RESULT_CHARS + 7)}, image]
    script.result(output, permissionDecision={"source": "user_temporary"})
    script.answer("Which?", "This\none")
    script.result("The user doesn't want to proceed with this tool use.", is_error=True)
    script.prompt([{"type": "text", "text": "[Request interrupted by user for tool use]"}])
    script.reply("API Error: 429", model="<synthetic>", isApiErrorMessage=True)
    script.record("attachment", attachment={"type": "queued_command", "prompt": "and this"})
    script.prompt("<local-command-stdout>Set to \x1b[1mOpus\x1b[22m</local-command-stdout>")

    blocks = [block for message in read(script).messages for block in message.blocks]
    _, shown, thought, edit, result, asked, answered, denied, stop, error, queued, printed = blocks
    assert (shown.media_type, shown.data, thought.text) == ("image/png", "AAAA", "hm")
    assert (edit.category, edit.summary, edit.path) == ("edit", "/a.py", "/a.py")
    assert (edit.edits[0].old, edit.edits[0].new) == ("x", "y")
    assert (result.omitted, len(result.images), result.approved_at) == (7, 1, 1_767_225_600)
    assert (asked.category, asked.summary) == ("question", "Which?")
    assert [(one.header, one.answer) for one in answered.answers] == [("Choice", "This\none")]
    assert denied.denied and not result.denied
    assert (stop.kind, error.kind) == ("interrupt", "api_error")
    assert (queued.type, queued.text, printed.text) == ("text", "and this", "Set to Opus")


def test_version_1_keeps_its_subagents_in_the_same_file(script):
    script.prompt("delegate")
    call = script.call("Task", {"prompt": "dig"})
    script.prompt("dig", parentUuid=None, isSidechain=True)
    script.reply("dug", isSidechain=True)
    script.result("dug", parentUuid=call)
    main = read(script).messages
    assert len(main) == 3
    assert texts(read(script, main[1].blocks[0].subagent)) == ["dig", "dug"]


JSON = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.sampled_from(["", "text", "user"])),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("type"), inner),
    max_leaves=3,
)
KINDS = st.sampled_from(["text", "thinking", "image", "tool_use", "tool_result"])
BLOCK_KEYS = ("text", "source", "input", "name", "id", "content", "tool_use_id", "is_error")
BLOCK = st.fixed_dictionaries({"type": KINDS | JSON}, optional=dict.fromkeys(BLOCK_KEYS, JSON))
MESSAGE = st.fixed_dictionaries(
    {"content": st.lists(BLOCK, max_size=2) | JSON},
    optional=dict.fromkeys(("id", "model", "usage", "stop_reason"), JSON),
)
RECORD_KEYS = (
    *("uuid", "parentUuid", "timestamp", "cwd", "gitBranch", "subtype", "content", "costUSD"),
    *("toolUseResult", "attachment", "forkedFrom", "permissionDecision", "aiTitle"),
)
TYPES = st.sampled_from(["user", "assistant", "system", "attachment", "ai-title"])
RECORD = st.fixed_dictionaries(
    {"type": TYPES | JSON, "message": MESSAGE | JSON}, optional=dict.fromkeys(RECORD_KEYS, JSON)
)


@given(records=st.lists(RECORD, max_size=3))
def test_a_field_of_any_type_loses_nothing_around_it(tmp_path_factory, records):
    script = Script.under(tmp_path_factory.getbasetemp())
    script.prompt("first")
    for record in records:
        script.raw(record)
    script.prompt("last")
    page = read(script, rewound=True)
    assert (texts(page.model_copy(update={"messages": page.messages[:1]}))) == ["first"]
    assert page.messages[-1].blocks[0].text == "last"
    assert page.model_dump_json()
