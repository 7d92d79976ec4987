import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.presence.evidence import Doing
from agent_hub.watchers.agents.claude.turn import TurnTracker
from tests.rig.stand_ins import assistant, stamp, tool_call, tool_result, user

PROMPT, DONE = user("Fix the tide table"), assistant("Fixed.")
QUESTION = tool_call("AskUserQuestion", {"questions": [{"question": "Which database?"}]})
DENIED = tool_result("The user doesn't want to proceed", is_error=True, toolUseResult="rejected")


def fold(*records, process_start=0.0):
    tracker = TurnTracker()
    for record in records:
        tracker.feed(record)
    return tracker.turn(process_start)


def system(subtype, **fields):
    return {"type": "system", "subtype": subtype, "timestamp": stamp(), **fields}


def compaction(trigger, **sizes):
    return system("compact_boundary", compactMetadata={"trigger": trigger, **sizes})


@pytest.mark.parametrize(
    ("expected", "records"),
    [
        (Doing.WORKING, [PROMPT]),
        (Doing.IDLE, [PROMPT, DONE]),
        (Doing.WORKING, [PROMPT, assistant("Let me look", stop=None)]),
        (Doing.IDLE, [PROMPT, assistant("Done", stop=None), system("turn_duration")]),
        (Doing.WAITING, [PROMPT, QUESTION]),
        (Doing.WORKING, [PROMPT, QUESTION, tool_result()]),
        (Doing.WORKING, [PROMPT, tool_call("Bash", {}), DENIED]),
        (Doing.INTERRUPTED, [QUESTION, user("[Request interrupted by user for tool use]")]),
        (Doing.INTERRUPTED, [user("[Request interrupted by user]"), system("turn_duration")]),
        (Doing.WORKING, [PROMPT, system("api_error", retryAttempt=1)]),
        (Doing.FAILED, [PROMPT, assistant("429", isApiErrorMessage=True), system("turn_duration")]),
        (Doing.IDLE, [DONE, user("<bash-input>ls</bash-input>"), user("x", isMeta=True)]),
        (Doing.IDLE, [DONE, system("away_summary"), {"type": "last-prompt"}, {"type": "new"}]),
        (Doing.IDLE, [DONE, user("go", isSidechain=True)]),
        (Doing.IDLE, [PROMPT, compaction("manual"), user("Summary", isCompactSummary=True)]),
        (Doing.WORKING, [PROMPT, compaction("auto"), user("Summary", isCompactSummary=True)]),
    ],
)
def test_where_the_turn_stands(expected, records):
    assert fold(*records).doing is expected


def test_housekeeping_does_not_move_the_time():
    assert fold(assistant("Done", at=1000), system("away_summary")).at == 1000


def test_the_activity_is_the_question_before_any_other_call():
    bash = tool_call("Bash", {"command": "touch x"}, id="bash")
    assert fold(bash).activity == "Bash: touch x"
    assert fold(bash, QUESTION).activity == "Which database?"
    assert fold(bash, tool_result(id="bash")).activity is None


def test_background_work_counts_until_its_notification_or_its_process_ends():
    agent = tool_result(toolUseResult={"status": "async_launched", "agentId": "a1"}, at=1000)
    shell = tool_result(toolUseResult={"backgroundTaskId": "b1"}, at=1000)
    monitor = tool_result(toolUseResult={"taskId": "m1", "timeoutMs": 5}, at=1000)
    todo = tool_result(toolUseResult={"taskId": "7"})
    launched = [tool_call("Agent", {}), agent, shell, monitor, todo, DONE]
    assert (fold(*launched).subagents, fold(*launched).background_tasks) == (1, 2)
    notice = user("<task-notification><task-id>a1</task-id></task-notification>")
    stopped = [tool_call("TaskStop", {"task_id": "b1"}), tool_result()]
    after = fold(*launched, notice, *stopped)
    assert (after.subagents, after.background_tasks) == (0, 1)
    resumed = fold(*launched, process_start=2000)
    assert (resumed.subagents, resumed.background_tasks) == (0, 0)


def test_the_context_comes_from_the_last_real_reply_of_the_main_chain():
    usage = {"input_tokens": 5, "cache_read_input_tokens": 900, "output_tokens": 70}
    real = assistant("Hi", usage=usage)
    others = [
        assistant("x", usage={"input_tokens": 99_999}, model="other", isSidechain=True),
        assistant("No response requested.", usage={"input_tokens": 0}, model="<synthetic>"),
    ]
    turn = fold(real, *others)
    assert (turn.model, turn.used_tokens, turn.last_reply) == ("claude-opus-5-6", 905, "Hi")
    assert fold(real, compaction("manual", postTokens=80)).used_tokens == 80
    old = fold(real, compaction("manual", preTokens=300_000))
    assert (old.used_tokens, old.peak_tokens) == (None, 300_000)


def test_the_title_is_the_users_then_the_agents_then_the_first_prompt():
    own, agents = {"type": "custom-title", "customTitle": "A"}, {"type": "ai-title", "aiTitle": "B"}
    assert fold(own, agents, PROMPT).title == "A"
    assert fold(PROMPT, agents).title == "B"
    assert fold(PROMPT, DONE, user("More")).title == "Fix the tide table"
    assert fold(user('\n<pasted_content id="a5">\nA log\n</pasted_content>')).title == "A log"


def test_only_an_edit_that_succeeded_counts():
    def edit(name):
        return tool_call("Edit", {"file_path": f"/p/{name}"})

    turn = fold(edit("a"), tool_result(at=1000), edit("b"), DENIED, edit("c"))
    assert turn.edits == (("/p/a", 1000),)


def test_skills_are_the_skill_calls():
    calls = [tool_call("Skill", {"skill": name}) for name in ("review", "pdf", "review")]
    assert fold(*calls).skills == ("review", "pdf")


WORDS = """
    type user assistant system attachment message content text tool_use tool_result id name input
    subtype timestamp usage toolUseResult compactMetadata compact_boundary model stop_reason Edit
    file_path cwd gitBranch questions AskUserQuestion Skill skill prompt customTitle custom-title
""".split()
words = st.sampled_from(WORDS)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=6),
    max_leaves=25,
)


@given(st.lists(st.dictionaries(words, values, max_size=6), max_size=6))
def test_no_record_keeps_a_later_turn_from_being_read(junk):
    turn = fold(*junk, PROMPT, DONE)
    assert (turn.doing, turn.last_reply, turn.open_calls) == (Doing.IDLE, "Fixed.", 0)
