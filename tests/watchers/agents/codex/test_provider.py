"""Codex's chats, through the real app-server."""

import asyncio
import contextlib
import json
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import NotFound, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.history.chat import Window
from agent_hub.watchers.agents.codex import provider
from tests.rig.hub import eventually
from tests.rig.real_codex import CodexRig
from tests.rig.rollouts import Rollout, T, call, event, output, prompt, reply, started, uuid7
from tests.rig.searching import check_output_is_found
from tests.watchers.agents.codex.test_presence import ASK


def outline(messages):
    """Give each block as its role, its kind and its words."""
    return [
        (
            message["role"],
            block.get("category") or block.get("kind") or block["type"],
            block.get("summary") or block.get("text"),
        )
        for message in messages
        for block in message["blocks"]
    ]


def is_reader(process):
    try:
        return bool(
            {"agent_hub.watchers.agents.codex.reader", "app-server"} & set(process.cmdline())
        )
    except psutil.NoSuchProcess:
        return False


def readers(pid=None):
    return list(filter(is_reader, psutil.Process(pid).children(recursive=True)))


def test_a_thread_is_listed_read_and_searched(hub, codex):
    thread = codex.run("run: echo heliotrope; exit 3")
    codex.run("add: notes.txt marigold", "resume", thread)
    codex.run("fail: now", "resume", thread)
    expected = {"writable": True, "prompts": 3, "tool_calls": 2, "output_tokens": 4 * 34}
    expected |= {"sdk_uuid": thread, "context_pct": None, "model": "mock-model"}

    def listed():
        chats = hub.get("/api/cognition/chats", agent="codex")["sessions"]
        assert [{key: chat[key] for key in expected} for chat in chats] == [expected]
        return chats

    def hits():
        return {hit["uuid"] for hit in hub.get("/api/search", q="marigold")["hits"]}

    eventually(lambda: len(hits()) == 2)
    assert readers(hub.process.pid) == []
    [chat] = eventually(listed)
    check_output_is_found(hub, thread)

    page = hub.get(f"/api/cognition/chat/{thread}")
    assert outline(page["messages"]) == [
        ("user", "text", "run: echo heliotrope; exit 3"),
        ("assistant", "shell", "echo heliotrope; exit 3"),
        ("user", "tool_result", "heliotrope\n"),
        ("assistant", "text", "done"),
        ("user", "text", "add: notes.txt marigold"),
        ("assistant", "edit", f"{hub.project}/notes.txt"),
        ("user", "tool_result", ""),
        ("assistant", "text", "done"),
        ("user", "text", "fail: now"),
        ("system", "api_error", "scripted failure"),
    ]
    blocks = [message["blocks"][0] for message in page["messages"]]
    assert (blocks[2]["is_error"], blocks[6]["is_error"]) == (True, False)
    assert blocks[5]["edits"][0]["new"] == "marigold\n" and page["messages"][3]["ends_turn"]
    assert hits() == {message["uuid"] for message in page["messages"][4:6]}
    older = hub.get(f"/api/cognition/chat/{chat['session_id']}", limit=3)["before"]
    assert (
        hub.get(f"/api/cognition/chat/{thread}", before=older)["messages"] == page["messages"][:7]
    )

    children = readers(hub.process.pid)
    assert len(children) == 3  # the reader, the `codex` script, and the app-server
    hub.stop(signal.SIGKILL)
    eventually(lambda: not any(map(is_reader, children)))


def test_a_live_terminals_questions_subagents_rewinds_and_forks(hub, codex):
    stream, terminal = hub.stream(), codex.interactive()

    def say(text, **then):
        terminal.prompt(text)
        return hub.wait_agent(**then)

    def read(name, **query):
        return hub.get(f"/api/cognition/chat/{name}", **query)

    def prompts(name, **query):
        said = outline(read(name, **query)["messages"])
        return [text.split()[0] for role, kind, text in said if (role, kind) == ("user", "text")]

    spawn = 'call: multi_agent_v1.spawn_agent {"message": "larkspur", "fork_context": true}'
    me = say(spawn, lifecycle="idle", last_reply="done")["session_id"]
    [subagent] = eventually(lambda: read(me)["subagents"])
    eventually(
        lambda: (
            ("assistant", "text", "echo: larkspur")
            in outline(read(me, subagent=subagent["id"])["messages"])
        )
    )
    assert read(me)["messages"][1]["blocks"][0]["subagent"] == subagent["id"]

    say("mistake", lifecycle="idle", last_reply="echo: mistake")
    terminal.wait_idle()
    terminal.keys("Escape")
    terminal.wait_for("esc again")
    terminal.keys("Escape")
    terminal.wait_without("esc again")
    terminal.keys("Enter")
    terminal.wait_for("reverted")
    terminal.keys("C-u")
    say("better", session_id=me, lifecycle="idle", last_reply="echo: better")
    eventually(lambda: prompts(me) == ["call:", "better"])
    assert prompts(me, rewound=True) == ["call:", "mistake", "better"]
    assert hub.get("/api/search", q="larkspur")["hits"]

    terminal.prompt("/plan")
    terminal.wait_for("Plan mode")
    say(ASK, waiting_for="question")
    eventually(lambda: outline(read(me)["messages"])[-1][1:] == ("question", "Which database?"))
    after = read(me)["after"]
    terminal.choose("1. SQLite")
    hub.wait_agent(session_id=me, lifecycle="idle")
    answered = eventually(lambda: read(me, after=after)["messages"])[0]["blocks"][0]
    assert [(a["header"], a["answer"]) for a in answered["answers"]] == [("Storage", "SQLite")]
    assert "ended" not in {agent["lifecycle"] for agent in stream.of("agent")}

    terminal.prompt("/fork")
    terminal.wait_for("Fork created")
    fork = say("onward", last_reply="echo: onward", lifecycle="idle")["session_id"]
    eventually(lambda: prompts(fork) == ["call:", "better", "call:", "onward"])
    eventually(lambda: read(fork)["session"]["output_tokens"] == 34)
    assert (hub.get("/api/cognition/chats")["total"], fork != me) == (2, True)


@pytest.fixture
async def chats(codex, monkeypatch):
    monkeypatch.setattr(provider, "IDLE_SECONDS", 1)
    work = WorkQueue("test", Limits(60), Health(), SystemClock())
    made = provider.CodexChats(SimpleNamespace(homes=[codex.folder], work=work))
    yield made
    await made.close()


async def test_listing_misses_no_thread_and_the_reader_leaves_when_idle(codex, chats, monkeypatch):
    monkeypatch.setattr(provider, "PAGE_SIZE", 1)
    assert await chats.listing() == [] and readers() == []
    threads = [codex.run("hello")]
    with codex.client() as client:  # quickly enough for some to share a second
        for _ in range(4):
            threads.append(client.thread_start({}).thread.id)
            client.wait_for_turn_completed(client.turn_start(threads[-1], "hello").turn.id)
        client.thread_set_name(threads[1], "Named")
        client.thread_archive(threads[2])
    config = codex.folder / "config.toml"
    config.write_text(config.read_text().replace('model_provider = "mock"', ""))

    listed = {each.transcript.sdk_uuid: each.title for each in await chats.listing()}
    assert listed == dict.fromkeys(threads) | {threads[1]: "Named"}
    await asyncio.to_thread(eventually, lambda: readers() == [])


async def test_old_and_copied_rollouts_are_whole_also_after_the_reader_was_killed(codex, chats):
    old = Rollout(codex.folder).append(started(), prompt("again"), prompt("again"))
    old.append(call("shell", {"command": ["bash", "-lc", "ls"]}), output("Exit code: 2\nOutput:\n"))
    old.append(reply("ok", "final_answer"), event("task_complete", turn_id=uuid7(T + 1)))
    transcript = chats.identify(old.path)
    messages = (await chats.read(transcript, b"", Window())).messages
    assert [message.blocks[0].type for message in messages] == [
        *("text", "text", "tool_use", "tool_result", "text")
    ]
    assert messages[2].blocks[0].summary == "ls" and messages[3].blocks[0].is_error
    passages = chats.digest(transcript, None, 10**9).passages
    assert [p.uuid for p in passages] == [m.uuid for m in messages]

    async def last_words():
        return (await chats.read(transcript, b"", Window())).messages[-1].blocks[0].text

    old.append(started(T + 9), prompt("oops"), event("task_complete", turn_id=uuid7(T + 9)))
    assert await last_words() == "oops"
    old.append(event("thread_rolled_back", num_turns=1))
    assert await last_words() == "ok"

    thread = codex.run("run: echo hi")
    [path] = codex.folder.glob(f"sessions/*/*/*/*{thread}.jsonl")
    copy = Path(shutil.copy(path, codex.project))
    for child in readers():
        with contextlib.suppress(psutil.NoSuchProcess):  # the app-server goes with the reader
            child.kill()
    pages = [await chats.read(chats.identify(file), b"", Window()) for file in (path, copy)]
    original, copied = (outline(json.loads(page.model_dump_json())["messages"]) for page in pages)
    assert original == copied and len(copied) == 4
    with pytest.raises(NotFound):
        await chats.read(transcript, b"", Window(around="none such"))


def test_without_codex_it_reads_the_rollout_and_says_what_to_install(unstarted_hub):
    hub = unstarted_hub
    hide = "import sys; sys.modules['openai_codex'] = sys.modules['codex_cli_bin'] = None"
    (hub.root / "sitecustomize.py").write_text(hide)
    hub.env["PYTHONPATH"] = str(hub.root)
    rollout = Rollout(hub.user_home / ".codex").append(prompt("snapdragon"))
    hub.start()
    eventually(lambda: hub.get("/api/search", q="snapdragon")["hits"])
    page = hub.get(f"/api/cognition/chat/{rollout.id}")
    assert outline(page["messages"]) == [("user", "text", "snapdragon")]
    assert "finds no `codex`" in hub.get("/api/cognition/chats")["problems"]["codex"]

    with CodexRig(hub.user_home, hub.project) as codex:  # installed later, and still no extra
        hub.cli("project", "add", str(hub.project))
        body = {"prompt": "hello", "agent": "codex"}
        me = hub.post("/api/cognition/chat", body, project=hub.project)["session_id"]
        hub.wait_agent(session_id=me, last_reply="echo: hello")
        script = codex.home / "bin" / "codex"
        for text, words in [
            ("echo codex-cli 0.130.0", "is Codex 0.130.0, and the hub needs 0.167.0"),
            ("echo no node >&2; exit 127", "exited with 127. no node"),
            ('test "$1" = --version && echo codex-cli 1.0.0 || echo bad config >&2', "bad config"),
        ]:
            script.unlink()
            script.write_text(f"#!/bin/sh\n{text}\n")
            script.chmod(0o755)
            refused = hub.request("POST", "/api/cognition/chat", body, project=hub.project)
            assert refused.status == Unavailable.status and words in refused.error["message"]
