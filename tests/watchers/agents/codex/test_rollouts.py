"""What presence, the index and the reader make of a rollout."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.history.clipping import clip_message
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.presence.agent import WaitingFor
from agent_hub.daemon.presence.evidence import Doing
from agent_hub.watchers.agents.codex.digest import digest
from agent_hub.watchers.agents.codex.messages import ThreadMessages
from agent_hub.watchers.agents.codex.progress import RolloutPosition
from agent_hub.watchers.agents.codex.turn import TurnReader
from tests.rig.rollouts import (
    Rollout,
    T,
    call,
    event,
    meta,
    output,
    prompt,
    reply,
    started,
    tokens,
    uuid7,
)

ASKED = {"questions": [{"id": "db", "header": "Storage", "question": "Which database?"}]}
ANSWERED = '{"answers": {"db": {"answers": ["SQLite", "for now"]}}}'
PATCH = "*** Begin Patch\n*** Update File: src/a.py\n@@\n-x\n+y\n*** End Patch"


def turn_of(rollout):
    (reader := TurnReader()).read(rollout.path)
    return reader.turn()


def messages(rollout):
    return ThreadMessages(list(RolloutPosition().items(rollout.path)), []).messages()


def digests(rollout, budget=10**9):
    steps = [digest(Transcript(str(rollout.path), rollout.id), None, budget)]
    while steps[-1].more:
        steps.append(digest(Transcript(str(rollout.path), rollout.id), steps[-1].state, budget))
    return steps


def totals(rollout):
    largest = {usage.reply_id: usage for step in digests(rollout) for usage in step.usage}.values()
    return sum(u.input_tokens for u in largest), sum(u.output_tokens for u in largest)


@pytest.mark.parametrize(
    ("lines", "doing"),
    [
        ([], Doing.WORKING),
        ([reply("Let me look", "commentary")], Doing.WORKING),
        ([call("exec_command", {"cmd": "make"})], Doing.WORKING),
        ([reply("ok"), event("task_complete")], Doing.IDLE),
        ([reply("ok", "final_answer"), tokens((1, 1), (1, 1))], Doing.IDLE),
        ([call("request_user_input", ASKED), event("turn_aborted")], Doing.INTERRUPTED),
        ([call("x", {}), event("turn_aborted"), output("aborted by user")], Doing.INTERRUPTED),
        ([event("task_complete", error={"message": "401"})], Doing.FAILED),
        ([event("task_complete", error={"message": "401"}), started(T + 9)], Doing.WORKING),
        ([call("request_user_input", ASKED)], Doing.WAITING),
        ([call("request_user_input", ASKED), output(ANSWERED)], Doing.WORKING),
    ],
)
def test_where_a_turn_stands(tmp_path, lines, doing):
    assert turn_of(Rollout(tmp_path).append(started(), prompt("Go"), *lines)).doing is doing


def test_a_turn_names_its_question_and_its_edits_and_ignores_housekeeping(tmp_path):
    rollout = Rollout(tmp_path, git={"branch": "main"}).append(started(), prompt("Go\non"))
    rollout.append(call("apply_patch", {"input": PATCH}), output("Exit code: 0\nOutput:\nDone"))
    rollout.append(call("apply_patch", {"input": PATCH.replace("a.py", "b.py")}, "c2"))
    rollout.append(output("patch rejected by user", "c2"), call("request_user_input", ASKED, "c3"))
    turn = turn_of(rollout.append(event("something_new"), event("token_count", info=None)))
    assert (turn.waiting_for, turn.activity) == (WaitingFor.QUESTION, "Which database?")
    assert (turn.title, turn.branch, turn.at) == ("Go on", "main", T + 7)
    assert turn.edits == (("/work/app/src/a.py", T + 4),)


def test_a_script_shows_the_commands_that_it_runs_and_each_only_once(tmp_path):
    script = 'const r = await tools.exec_command({cmd:"echo \\"hi\\"","workdir":"/w"});'
    fields = {"type": "custom_tool_call", "name": "exec", "call_id": "c1", "input": script}
    rollout = Rollout(tmp_path).append(started(), {"type": "response_item", "payload": fields})

    def shell_calls():
        blocks = [m.blocks[0] for m in messages(rollout)]
        return [(b.id, b.summary) for b in blocks if getattr(b, "category", None) == "shell"]

    assert turn_of(rollout).activity == 'Bash: echo "hi"'
    assert shell_calls() == [("c1", 'echo "hi"')]
    ran = {"type": "CommandExecution", "id": "inner", "command": ["sh", "-c", 'echo "hi"']}
    rollout.append(event("item_completed", item=ran))
    assert shell_calls() == [("inner", 'echo "hi"')]


def test_the_context_is_the_last_request_and_repeated_totals_count_once(tmp_path):
    second = tokens((300, 20), (400, 30))
    rollout = Rollout(tmp_path).append(started(), tokens((100, 10), (100, 10)), second, second)
    facts = digests(rollout)[-1].facts
    assert (turn_of(rollout).used_tokens, facts.used_tokens) == (320, 320)
    assert (totals(rollout), facts.context_window) == ((400, 30), None)


@pytest.mark.parametrize("copies", [True, False])
def test_a_fork_counts_only_its_own_tokens_under_its_own_id(tmp_path, copies):
    parent = uuid7(T - 500)
    fork = Rollout(tmp_path, forked_from_id=parent)
    if copies:
        fork.append(meta(parent), started(T - 400), prompt("Old"), tokens((50, 5), (50, 5)))
        fork.append(tokens((850, 85), (900, 90)))
        assert turn_of(fork).doing is None
    fork.append(started(T + 60), prompt("New"), tokens((100, 7), (1000, 97)))
    assert (totals(fork), digests(fork)[-1].facts.forked_from) == ((100, 7), parent)


def test_bad_lines_lose_nothing_around_them(tmp_path):
    rollout = Rollout(tmp_path).append(prompt("first \udcb2"), b"{broken\n", b"[1]\n")
    rollout.append(call("x", {}), output("y" * 15_000_000), {"type": "new"}, reply("last"), b'{"ha')
    steps = digests(rollout, budget=1024 * 1024)
    first, printed, last = (p for step in steps for p in step.passages)
    assert (first.text, printed.kind, last.text) == ("first \ufffd", "output", "last")
    assert (steps[-1].facts.broken_lines, steps[-1].facts.tool_calls) == (2, 1)
    result = clip_message(messages(rollout)[2]).blocks[0]
    assert len(result.text) + result.omitted == 15_000_000 > len(result.text)


def test_a_replaced_file_starts_over(tmp_path):
    rollout = Rollout(tmp_path).append(prompt("one"), prompt("two"))
    state = digests(rollout)[-1].state
    rollout.path.unlink()
    Rollout(tmp_path).append(prompt("three"))
    step = digest(Transcript(str(rollout.path), rollout.id), state, 10**9)
    assert (step.reset, step.facts.prompts, step.facts.title) == (True, 1, "three")


@pytest.mark.parametrize("budget", [1, 300, 10**9])
def test_steps_of_any_size_find_the_same_over_all_of_a_threads_files(tmp_path, budget):
    Rollout(tmp_path).append(started(), prompt("one"), call("request_user_input", ASKED)).append(
        output(ANSWERED)
    )
    later = Rollout(tmp_path, suffix=f"_{uuid7(T + 9)}").append(started(T + 9), prompt("two"))
    steps = digests(later, budget)
    kinds = [p.kind for step in steps for p in step.passages]
    assert kinds == ["prompt", "tool", "output", "prompt"]
    [[answer]] = [each.answers for step in steps for each in step.rounds]
    assert (answer.header, answer.answer) == ("Storage", "SQLite, for now")
    assert (steps[-1].facts.title, steps[-1].facts.prompts) == ("one", 2)


WORDS = (
    "type item message id call_id name arguments output content text info changes status error "
    "command questions last_token_usage usage images turn_id phase path kind summary_text result"
)
TYPES = (
    "item_completed user_message agent_message task_started task_complete token_count "
    "function_call custom_tool_call local_shell_call function_call_output"
)
ITEMS = "UserMessage AgentMessage CommandExecution FileChange McpToolCall Reasoning WebSearch"
VALUES = st.recursive(
    st.none() | st.integers(-1, 2**70) | st.sampled_from(["", "x", "\udcb2", "{", "completed"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=4)
    ),
    max_leaves=6,
)
FIELDS = st.dictionaries(st.sampled_from(WORDS.split()), VALUES, max_size=8)


@given(FIELDS, FIELDS)
def test_fields_of_any_type_keep_no_later_line_from_being_read(tmp_path_factory, outer, inner):
    rollout = Rollout(tmp_path_factory.mktemp("codex"), source=outer, git=inner)
    for kind in ("event_msg", "response_item", "turn_context", "token_usage_record"):
        rollout.append(*({"type": kind, "payload": outer | {"type": t}} for t in TYPES.split()))
    rollout.append(*(event("item_completed", item=inner | {"type": t}) for t in ITEMS.split()))
    rollout.append(reply("the end"))
    assert turn_of(rollout).last_reply == digests(rollout)[-1].passages[-1].text == "the end"
    assert messages(rollout)[-1].blocks[0].text == "the end"
