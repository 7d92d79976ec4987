"""The hook programs, run as an agent runs them."""

import fcntl
import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.watchers.agents.claude import hook as claude_hook
from agent_hub.watchers.agents.claude.hook import KINDS
from agent_hub.watchers.agents.codex import hook as codex_hook
from agent_hub.watchers.hooks import journal
from tests.rig.stand_ins import assistant, start_ticks

ID = "3f2b8c1e-6d4a-4e7b-9a50-12c7d9e0b6f4"


def command(home, agent="claude"):
    return [sys.executable, "-EP", "-m", f"agent_hub.watchers.{agent}.hook", str(home)]


def payload(name, **more):
    return json.dumps({"session_id": ID, "hook_event_name": name, **more}).encode()


def fire(home, data, env=None, prefix=(), agent="claude"):
    line = [*prefix, *command(home, agent)]
    done = subprocess.run(line, input=data, capture_output=True, env=env or {}, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def record(home):
    return json.loads((home / "sessions" / f"{ID}.json").read_text())


def trace(home):
    return [json.loads(line) for line in (home / "traces" / f"{ID}.jsonl").read_text().splitlines()]


def test_it_writes_a_record_and_a_trace_with_no_daemon_and_no_home(tmp_path):
    home, pid = tmp_path / "new" / "hub", os.getppid()
    call = {"tool_name": "Bash", "tool_input": {"command": "touch\n\udcb2"}, "tool_use_id": "t1"}
    window = {"context_window_size": 1_000_000}
    data = payload("PermissionRequest", cwd="/w", context_window=window, **call)
    fire(home, data, {"CLAUDE_PID": str(pid)})
    assert (
        record(home).items()
        >= {
            "agent": "claude",
            "session_id": ID,
            "sdk_uuid": ID,
            "pid": pid,
            "proc_start": start_ticks(pid),
            "pid_ns": os.readlink("/proc/self/ns/pid"),
            "cwd": "/w",
            "waiting_for": "permission",
            "activity": "Bash: touch \ufffd",
            "context_window": 1_000_000,
            "ended_at": None,
        }.items()
    )
    [line] = trace(home)
    assert (line["kind"], line["trace_id"], len(line["span_id"])) == ("permission_request", ID, 12)
    assert line["data"] == {"tool_name": "Bash", "tool_use_id": "t1", "summary": "touch \ufffd"}
    assert home.stat().st_mode & 0o777 == 0o700
    assert os.listdir(home / "sessions") == [f"{ID}.json"]


@pytest.mark.parametrize("portable", ["0", "1"])
def test_the_pid_is_the_agents_and_never_the_shells(tmp_path, portable):
    shells = ["sh", "-c", 'bash -c \'"$@" || true\' - "$@" || true', "-"]
    env = {"PATH": os.environ["PATH"], "AGENT_HUB_PORTABLE": portable}
    fire(tmp_path, payload("SessionStart"), env, shells)
    assert record(tmp_path)["pid"] == os.getpid()
    assert record(tmp_path)["proc_start"].isdigit() == (portable == "0")


def test_codexs_hook_names_no_process_that_is_not_codex(tmp_path):
    fire(tmp_path, payload("SessionStart", source="clear"), {"CLAUDE_PID": "1"}, agent="codex")
    assert record(tmp_path)["pid"] is None
    assert "source" not in record(tmp_path)  # it would end the shared daemon's other threads


def test_parallel_hooks_lose_nothing(tmp_path):
    calls = [payload("PreToolUse", tool_name="Read", tool_use_id=f"t{n}") for n in range(18)]
    window = {"context_window_size": 200_000}
    others = [
        payload("SessionStart", model="m"),
        payload("UserPromptSubmit", context_window=window),
    ]
    hooks = [subprocess.Popen(command(tmp_path), stdin=subprocess.PIPE) for _ in others + calls]
    for hook, data in zip(reversed(hooks), reversed(others + calls), strict=True):
        hook.stdin.write(data)
        hook.stdin.close()
    assert [hook.wait(60) for hook in hooks] == [0] * 20
    assert len({line["span_id"] for line in trace(tmp_path)}) == 20
    found = record(tmp_path)
    assert (found["model"], found["context_window"]) == ("m", 200_000)
    assert found["last_prompt_at"] and found["last_tool_at"]


def test_stop_takes_the_main_chains_last_prompt_size(tmp_path):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 3}
    lines = [
        assistant("x" * 300_000, usage={"input_tokens": 1}),
        assistant("a", usage=usage),
        assistant("b", usage={"input_tokens": 9}, isSidechain=True),
        assistant("c", usage={"input_tokens": 0}, model="<synthetic>"),
    ]
    (transcript := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, lines)) + '\n{"ha')
    fire(tmp_path, payload("Stop", transcript_path=str(transcript), background_tasks=[{}, {}]))
    assert (record(tmp_path)["used_tokens"], record(tmp_path)["background_tasks"]) == (213, 2)


def test_a_stray_subagent_stop_and_a_compaction_leave_the_record_alone(tmp_path):
    fire(tmp_path, payload("Stop"))
    before = record(tmp_path)
    fire(tmp_path, payload("SubagentStop", agent_id="a1"))
    fire(tmp_path, payload("SessionStart", source="compact"))
    assert record(tmp_path) == before
    assert [line["kind"] for line in trace(tmp_path)] == ["stop", "subagent_stop", "session_init"]


@pytest.mark.parametrize(
    "data",
    [b"", b"\xff{", b"[]", b"[" * 100_000, payload("New"), payload("Stop", session_id="../x")],
    ids=["empty", "binary", "list", "deep", "unknown event", "path for an id"],
)
def test_bad_input_writes_nothing_and_says_nothing(tmp_path, data):
    fire(tmp_path, data)
    assert os.listdir(tmp_path) == []


def test_a_broken_record_and_a_torn_trace_are_written_past(tmp_path):
    fire(tmp_path, payload("SessionStart"))
    (tmp_path / "sessions" / f"{ID}.json").write_text('{"pid": ')
    (path := tmp_path / "traces" / f"{ID}.jsonl").write_text('{"ts": 1')
    fire(tmp_path, payload("Stop"))
    assert record(tmp_path)["last_stop_at"]
    assert json.loads(path.read_text().splitlines()[1])["kind"] == "stop"


def test_a_home_that_cannot_be_made_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    fire(tmp_path / "file" / "hub", payload("Stop"))


def test_it_gives_up_on_a_lock_that_is_never_released(tmp_path):
    (tmp_path / "sessions").mkdir()
    lock = os.open(tmp_path / "sessions", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    hurried = (
        "from agent_hub.watchers.agents.claude import hook; hook.program.DEADLINE_SECONDS = 2; "
        "hook.program.run('claude', hook.translate)"
    )
    line = [sys.executable, "-c", hurried, tmp_path]
    subprocess.run(line, input=payload("Stop"), check=True, timeout=60)
    os.close(lock)
    assert os.listdir(tmp_path / "sessions") == []
    assert [line["kind"] for line in trace(tmp_path)] == ["stop"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_it_imports_only_the_standard_library(agent):
    code = (
        f"import sys; before = set(sys.modules); import agent_hub.watchers.{agent}.hook; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert loaded - sys.stdlib_module_names == {"agent_hub"}
    assert not loaded & {"asyncio", "dataclasses", "subprocess"}


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["command", "questions", "question", "cmd"]), inner)
    ),
    max_leaves=5,
)
KEYS = ["tool_name", "tool_input", "agent_id", "cwd", "model", "error", "source", "duration_ms"]
KEYS += ["context_window", "background_tasks", "transcript_path", "reason"]


@given(st.sampled_from(list(KINDS)), st.dictionaries(st.sampled_from(KEYS), VALUES))
def test_fields_of_any_type_still_give_a_trace_line(tmp_path, name, fields):
    shutil.rmtree(tmp_path / "traces", ignore_errors=True)
    hooks = [hook for hook in (claude_hook, codex_hook) if name in hook.KINDS]
    for hook in hooks:
        event = hook.translate({"session_id": ID, "hook_event_name": name, **fields})
        journal.write(str(tmp_path / "sessions" / f"{ID}.json"), "claude", ID, event)
    assert [line["kind"] for line in trace(tmp_path)] == [KINDS[name]] * len(hooks)
