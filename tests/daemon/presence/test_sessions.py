"""Identity, reaping and restarts, on a real daemon with real processes."""

import contextlib
import json
import os
import re
import signal
import sqlite3
import time
import uuid

import pytest

from agent_hub.daemon.presence.loop import PROGRESS_BATCH
from agent_hub.daemon.presence.rules import HOLD_SECONDS
from tests.rig.hub import eventually
from tests.rig.stand_ins import assistant, tool_call, user


def announced(stream, pid):
    return [agent["lifecycle"] for agent in stream.of("agent") if agent["pid"] == pid]


@pytest.mark.parametrize("portable", ["0", "1"])
def test_a_kill_is_dead_and_a_clean_exit_never_flashes_dead(unstarted_hub, stand_in, portable):
    unstarted_hub.env["AGENT_HUB_PORTABLE"] = portable
    hub = unstarted_hub.start()
    has_pidfd = portable == "0" and hasattr(os, "pidfd_open")
    assert hub.get("/api/health")["exits"] == ("pidfd" if has_pidfd else "polling")
    stream = hub.stream()
    killed, *leaving = (stand_in().status("busy") for _ in range(10))
    eventually(lambda: len(stream.of("agent")) == 10)
    killed.process.kill()  # not waited for, so it stays a zombie
    for each in leaving:
        each.exit()
    eventually(lambda: len(stream.of("agent")) == 20)
    assert announced(stream, killed.pid) == ["working", "dead"]
    assert [announced(stream, each.pid) for each in leaving] == [["working", "ended"]] * 9


def test_an_exit_during_a_slow_write_is_still_clean(hub, stand_in):
    agent, stream = stand_in().status("busy"), hub.stream()
    hub.wait_agent(pid=agent.pid)
    with contextlib.closing(sqlite3.connect(hub.home / "hub.db", isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        agent.status("waiting")
        stand_in().status("idle")  # its new id waits for the database, with our agent behind it
        time.sleep(0.5)
        agent.exit()
        time.sleep(0.2)
    hub.wait_agent(pid=agent.pid, lifecycle="ended")
    assert "dead" not in announced(stream, agent.pid)


def test_a_wait_is_announced_before_the_progress_of_busy_sessions(hub, stand_in):
    agents = [stand_in().append(user("Build it")).status("busy") for _ in range(3 * PROGRESS_BATCH)]
    eventually(lambda: sum(agent["has_transcript"] for agent in hub.sessions()) == len(agents))
    stream, waiting = hub.stream(), {agent.pid for agent in agents[-5:]}
    eventually(lambda: stream.events)
    hub.process.send_signal(signal.SIGSTOP)  # so that it finds all the changes at once
    for agent in agents:
        agent.append(tool_call("Bash", {"command": "make"}, f"toolu_{agent.pid}"))
    for agent in agents[-5:]:
        agent.status("waiting", "permission prompt")
    hub.process.send_signal(signal.SIGCONT)

    def in_order():
        return list({agent["pid"]: None for agent in stream.of("agent") if agent["activity"]})

    eventually(lambda: len(in_order()) == len(agents))
    assert waiting <= set(in_order()[:PROGRESS_BATCH])


def test_removing_the_record_of_an_earlier_run_changes_nothing(hub, stand_in):
    earlier, agent, long_ago = stand_in(), stand_in(), int(time.time()) - 4000
    earlier.kill()
    names = {"agent": "claude", "sdk_uuid": agent.uuid}
    old = earlier.record("ses-old", started_at=long_ago, last_tool_at=long_ago, **names)
    agent.status("idle", statusUpdatedAt=int(time.time() - 5) * 1000).record("ses-new", **names)
    hub.wait_agent(lifecycle="idle", pid=agent.pid)
    old.unlink()
    agent.append({"type": "custom-title", "customTitle": "After"})
    assert hub.wait_agent(title="After")["lifecycle"] == "idle"


def test_another_hosts_record_with_the_same_pid_takes_nothing_over(hub, stand_in):
    agent = stand_in().status("waiting")
    agent.record("ses-far", agent="claude", sdk_uuid="far", host="far", started_at=time.time())
    hub.wait_agent(session_id="ses-far", lifecycle="idle")
    hub.wait_agent(sdk_uuid=agent.uuid, lifecycle="waiting")


def test_the_folders_of_a_project_that_is_gone_are_let_go(unstarted_hub, stand_in):
    unstarted_hub.configure(keep_finished_seconds=1)
    hub, scratch = unstarted_hub.start(), unstarted_hub.root / "scratch"
    scratch.mkdir()
    agent = stand_in(cwd=scratch).status("idle")
    hub.wait_agent(pid=agent.pid)
    assert "live session" in hub.cli("project", "remove", scratch, check=False).stderr
    agent.exit()
    scratch.rmdir()
    eventually(lambda: not any("scratch" in f for f in hub.get("/api/doctor")["watched"]))
    assert hub.cli("project", "list").stdout == f"{scratch}  (gone)\n"


@pytest.mark.parametrize("frozen", [False, True], ids=["running", "frozen"])
def test_a_blip_of_idle_is_never_announced(hub, stand_in, frozen):
    agent, stream, blips = stand_in().status("busy"), hub.stream(), 0
    while blips < 4:
        position = len(stream.events)
        agent.status("busy", name="before")
        position = stream.index("agent", lambda agent: agent["title"] == "before", position)
        began = time.monotonic()
        agent.status("idle")
        time.sleep(0.03)
        if frozen:  # so the hold runs out before the event of the next write is handed over
            hub.process.send_signal(signal.SIGSTOP)
        agent.status("busy", name="after")
        brief = time.monotonic() - began < HOLD_SECONDS  # else this test was held up itself
        time.sleep(HOLD_SECONDS)
        hub.process.send_signal(signal.SIGCONT)
        end = stream.index("agent", lambda agent: agent["title"] == "after", position)
        if brief:
            blips += 1
            seen = [data for kind, data in stream.events[position:end] if kind == "agent"]
            assert {agent["lifecycle"] for agent in seen} == {"working"}


def test_what_happened_while_the_daemon_was_down(hub, stand_in):
    agents = {
        name: stand_in().status("busy") for name in ("on", "killed", "left", "cleared", "old")
    }
    ids = {name: hub.wait_agent(pid=agent.pid)["session_id"] for name, agent in agents.items()}
    agents["old"].kill()
    death = hub.wait_agent(session_id=ids["old"], lifecycle="dead")
    hub.kill()
    agents["killed"].kill()
    agents["left"].exit()
    agents["cleared"].uuid = str(uuid.uuid4())
    agents["cleared"].status("idle")
    hub.start()
    states = {name: hub.get(f"/api/sessions/{id}")["lifecycle"] for name, id in ids.items()}
    assert states == {
        "on": "working",
        "killed": "dead",
        "left": "ended",
        "cleared": "ended",
        "old": "dead",
    }
    assert hub.get(f"/api/sessions/{ids['old']}") == death


def test_a_record_is_removed_after_its_verdict_and_the_id_stays(unstarted_hub, stand_in):
    unstarted_hub.configure(keep_finished_seconds=1)
    hub, agent = unstarted_hub.start(), stand_in()
    hub.post("/api/projects", {"path": str(hub.project)})
    ours = agent.record("ses-ours")
    theirs = agent.record("ses-theirs", hub.project / ".coding-os/aider/sessions")
    kept = stand_in().record("ses-alive")
    eventually(lambda: len(hub.sessions()) == 3)
    agent.kill()
    eventually(lambda: not ours.exists())
    assert theirs.exists()
    assert kept.exists()
    eventually(lambda: [agent["session_id"] for agent in hub.sessions()] == ["ses-alive"])
    hub.restart()
    assert [agent["session_id"] for agent in hub.sessions()] == ["ses-alive"]
    assert hub.get("/api/sessions/ses-ours")["lifecycle"] == "dead"


def test_a_late_end_turns_dead_into_ended(hub, stand_in):
    agent = stand_in()
    agent.record("ses-a")
    hub.wait_agent(lifecycle="idle")
    agent.kill()
    hub.wait_agent(lifecycle="dead")
    agent.record("ses-a", ended_at=int(time.time()))
    hub.wait_agent(lifecycle="ended")


def test_a_reused_pid_is_dead(hub, stand_in):
    by_ticks = stand_in().status("busy", procStart="1")
    by_text = stand_in().status("busy", procStart="Mon Sep 14 09:15:00 2026")
    by_stamp, alive = stand_in(), stand_in()
    by_stamp.record("ses-old", started_at=int(time.time()) - 60)
    alive.status("busy", procStart=time.asctime(time.gmtime(alive.started_at)))
    hub.wait_agent(pid=alive.pid, lifecycle="working")
    for agent in (by_ticks, by_text, by_stamp):
        hub.wait_agent(pid=agent.pid, lifecycle="dead")


@pytest.mark.parametrize(
    "domain", ["linux:x:pid:[1]", f"linux:{'f' * 32}:{os.readlink('/proc/self/ns/pid')}"]
)
def test_another_namespace_or_machine_is_never_reaped(unstarted_hub, stand_in, domain):
    (unstarted_hub.root / "machine-id").write_text("a" * 32)
    own_id = 'mount --bind machine-id /etc/machine-id && exec "$0" "$@"'
    hub = unstarted_hub.start("unshare", "--map-root-user", "--mount", "sh", "-c", own_id)
    agent, long_ago = stand_in(), int((time.time() - 900) * 1000)
    agent.kill()
    agent.status("busy", pidDomain=domain, statusUpdatedAt=long_ago)
    hub.wait_agent(lifecycle="unknown")
    agent.status("busy", pidDomain=domain)
    hub.wait_agent(lifecycle="working")


def test_a_hub_id_is_minted_once_and_a_later_record_is_an_alias(hub, stand_in):
    agent = stand_in().status("idle")
    session_id = hub.wait_agent(pid=agent.pid)["session_id"]
    assert re.fullmatch(r"ses-claude-\d{8}-\d{6}-[0-9a-f]{4}", session_id)
    agent.record("ses-claude-theirs", agent="claude", sdk_uuid=agent.uuid)
    agent.record(agent.uuid, agent="claude", sdk_uuid=agent.uuid)
    hub.wait_agent(session_id=session_id, aliases=["ses-claude-theirs"])
    hub.restart()
    for name in (session_id, "ses-claude-theirs", agent.uuid, agent.uuid[:8], "ses-claude-th"):
        assert hub.get(f"/api/sessions/{name}")["session_id"] == session_id
    assert len(hub.sessions()) == 1


def test_on_a_late_merge_the_older_id_wins(hub, stand_in):
    agent, stream = stand_in(), hub.stream()
    agent.record("ses-first", agent="claude")
    hub.wait_agent(session_id="ses-first")
    agent.status("busy")
    minted = hub.wait_agent(sdk_uuid=agent.uuid)["session_id"]
    agent.record("ses-first", agent="claude", sdk_uuid=agent.uuid)
    merged = stream.wait("agent", lambda agent: agent["aliases"])
    assert (merged["session_id"], merged["aliases"]) == ("ses-first", [minted])
    assert [(a["session_id"], a["lifecycle"]) for a in hub.sessions()] == [("ses-first", "working")]
    assert hub.restart().get(f"/api/sessions/{minted}")["session_id"] == "ses-first"


def test_a_hook_beats_a_pid_file_that_keeps_the_old_id_after_clear(hub, stand_in):
    agent, new = stand_in().status("idle"), str(uuid.uuid4())
    hub.wait_agent(sdk_uuid=agent.uuid)
    agent.record(new, agent="claude", sdk_uuid=new, started_at=time.time())
    agent.status("busy")
    hub.wait_agent(sdk_uuid=new, lifecycle="working")
    hub.wait_agent(sdk_uuid=agent.uuid, lifecycle="ended")


def test_an_unknown_or_ambiguous_id_says_so(hub, stand_in):
    stand_in().record("ses-a1")
    stand_in().record("ses-a2")
    eventually(lambda: len(hub.sessions()) == 2)
    assert "ses-a1, ses-a2" in hub.request("GET", "/api/sessions/ses-a").error["message"]
    for name in ("nobody", "..%2f..%2ftoken", "%25", "%ff", "x" * 2000):
        assert hub.request("GET", f"/api/sessions/{name}").error["category"] == "not_found"


def test_unseen_lasts_until_a_look_or_a_reply_and_outlives_a_restart(hub, stand_in):
    agent = stand_in().append(user("Go"), assistant("One")).status("idle")
    session_id = hub.wait_agent(unseen=True)["session_id"]
    assert hub.restart().sessions()[0]["unseen"]
    assert not hub.post(f"/api/sessions/{session_id}/seen")["unseen"]
    assert not hub.restart().sessions()[0]["unseen"]
    agent.append(user("More"), assistant("Two"))
    hub.wait_agent(unseen=True, last_reply="Two")
    agent.append(user("Again")).status("busy")
    hub.wait_agent(unseen=False, lifecycle="working")


def test_the_timeline_outlives_a_restart_and_admits_what_it_missed(hub, stand_in):
    def spans():
        [found] = hub.get("/api/presence/timeline")["sessions"].values()
        return [(span["lifecycle"], span["start"]) for span in found]

    agent = stand_in().status("idle")
    hub.wait_agent(lifecycle="idle")
    agent.status("busy")
    hub.wait_agent(lifecycle="working")
    before = spans()
    assert [lifecycle for lifecycle, _ in before] == ["idle", "working"]

    hub.restart()
    assert spans()[:2] == before
    assert {lifecycle for lifecycle, _ in spans()[1:]} == {"working"}
    hub.stop()
    agent.status("waiting", "permission prompt")
    hub.start()
    assert [lifecycle for lifecycle, _ in spans()[-3:]] == ["working", "unknown", "waiting"]


def test_an_esc_that_leaves_no_marker_leaves_nothing_unseen(hub, stand_in):
    agent = stand_in().append(user("Go"), assistant("One"), user("More")).status("busy")
    hub.wait_agent(lifecycle="working")
    assert not hub.wait_agent(pid=agent.status("idle").pid, lifecycle="idle")["unseen"]


def test_a_long_transcript_is_read_whole_and_a_replaced_one_anew(hub, stand_in):
    filler = [assistant("x" * 5000, stop=None) for _ in range(400)]
    agent = (
        stand_in().append(user("The first prompt"), *filler, assistant("The end")).status("idle")
    )
    hub.wait_agent(title="The first prompt", last_reply="The end")
    agent.transcript.write_text(json.dumps(user("Anew")) + "\n" + json.dumps(assistant("\udcb2!")))
    hub.wait_agent(title="Anew")
    with agent.transcript.open("a") as file:
        file.write("\n")
    hub.wait_agent(last_reply="\ufffd!")


def test_a_transcript_is_found_under_any_folder_name(hub, stand_in):
    agent = stand_in().status("idle")
    hub.wait_agent(has_transcript=False)
    elsewhere = hub.claude_dir / "projects" / "cut-and-hashed-1a2b" / agent.transcript.name
    elsewhere.parent.mkdir(parents=True)
    elsewhere.write_text(json.dumps(assistant("Found")) + "\n")
    hub.wait_agent(last_reply="Found", has_transcript=True)


def test_an_inbox_that_the_pid_file_names_only_later_is_found(hub, stand_in):
    agent = stand_in().status("idle")
    hub.wait_agent(pid=agent.pid, takes_peer_messages=False)
    agent.status("idle", messagingSocketPath=str(hub.root / "inbox.sock"))
    hub.wait_agent(pid=agent.pid, takes_peer_messages=True)
