"""Following another hub: its silences, its clock, and what it should not have sent."""

import json

import pytest

from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.daemon.machines import mirror
from agent_hub.daemon.machines.chats import RemoteChats
from agent_hub.daemon.machines.link import LinkReply
from tests.rig.scripted_link import agent, question

ID = "ses-1@devbox"


async def test_a_silent_machine_keeps_its_last_verdicts_and_offers_nothing(desk):
    link, remote = desk.attach()
    await link.hello(agent(), questions=[question()])
    await link.live_for(60)
    assert (desk.agents()[ID].can, link.connections) == (["send", "stop"], 1)

    heard_at, told = desk.clock.now(), len(desk.changes)
    await desk.clock.advance(4.4)
    assert remote.facts.reachable
    await desk.clock.advance(0.5)
    shown, [asked] = desk.agents()[ID], remote.mirror.questions()
    assert (shown.reachable, shown.can, shown.lifecycle) == (False, [], "working")
    assert shown.heard_at == pytest.approx(heard_at) == remote.facts.heard_at
    assert "devbox does not answer" in shown.cannot["stop"]
    assert not asked.answerable and "does not answer" in asked.why_not
    assert desk.events[-3:] == [remote.facts, shown, asked]

    await link.pulse()
    assert desk.agents()[ID].can == ["send", "stop"] and remote.mirror.questions()[0].answerable
    await desk.clock.advance(7200)
    assert desk.agents()[ID].lifecycle == "working" and link.connections > 1
    assert len(desk.changes) == told  # nobody is notified of any of this


async def test_a_new_hello_replaces_all_and_never_shows_an_old_verdict_as_current(desk):
    link, remote = desk.attach()
    await link.hello(agent(), agent("ses-2"), agent("ses-3"), questions=[question()])
    await link.cut()
    assert remote.facts.problem == "The cable is out."
    await desk.clock.advance(1)
    del desk.events[:], desk.changes[:]
    await link.hello(agent(lifecycle="dead"), agent("ses-3"), hub="two")

    assert {id: a.lifecycle for id, a in desk.agents().items()} == {
        ID: "dead",
        "ses-3@devbox": "working",
    }
    told = [e for e in desk.events if e.event_name == "agent" and e.session_id == ID]
    assert {each.lifecycle for each in told} == {"dead"} and told[-1].reachable
    assert [e.state for e in desk.events if e.event_name == "question"] == ["withdrawn"]
    assert [(a.lifecycle, b.lifecycle) for a, b in desk.changes] == [("working", "dead")]
    assert len(desk.vanishings) == 1


async def test_a_link_that_keeps_failing_is_tried_less_often_until_it_is_needed(desk):
    link, remote = desk.attach()
    for _ in range(100):
        await link.cut()
    await desk.clock.advance(120)
    assert 5 < link.connections < 15
    before = link.connections
    remote.retry_now()
    await desk.clock.advance(0.3)
    assert link.connections == before + 1
    for _ in range(40):  # a client that polls
        remote.retry_now()
        await desk.clock.advance(0.25)
    assert 3 <= link.connections - before <= 7


async def test_a_session_that_gets_an_older_id_is_listed_once(desk):
    link, remote = desk.attach()
    await link.hello(agent("ses-new"))
    await link.send("agent", agent(aliases=["ses-new"], lifecycle="idle", since=1.8e9 + 5))
    assert list(desk.agents()) == [ID]
    assert remote.mirror.agent("ses-new@devbox").session_id == ID
    assert [lifecycle for _, lifecycle in remote.mirror.marks(ID)] == ["working", "idle"]


@pytest.mark.parametrize("skew", [-420, 0, 600])
async def test_times_are_on_this_clock_and_follow_one_that_is_set(desk, skew):
    link, remote = desk.attach(skew=skew)
    now = desk.clock.now()
    await link.hello(agent(since=now + skew - 30), questions=[question(asked_at=now + skew - 5)])
    assert (desk.agents()[ID].since, remote.mirror.questions()[0].asked_at) == (now - 30, now - 5)

    await desk.clock.advance(13)  # these were held up on their way
    for sent in (3, 6, 9, 12):
        await link.send("pulse", {"now": now + skew + sent})
    await link.live_for(9)
    assert desk.agents()[ID].since == now - 30

    link.skew += 100
    await link.live_for(9)
    await link.send("agent", agent(lifecycle="idle", since=desk.clock.now() + link.skew))
    assert desk.agents()[ID].since == desk.clock.now()


async def test_nothing_of_a_remote_agent_can_be_taken_for_a_thing_of_this_machine(desk):
    link, _ = desk.attach()
    paths = dict.fromkeys(("cwd", "project", "worktree"), "/home/me/app")
    terminal = {"pane": "%1", "socket": "/tmp/tmux-0/default"}
    await link.hello(
        agent(pid=1, machine="laptop", resume_command="rm -r ~", terminal=terminal, **paths),
        agent("ses-2", terminal=terminal | {"pane": "%1; kill-server"}, can=["jump"]),
    )
    shown, other = desk.agents().values()
    assert (shown.pid, shown.resume_command, shown.machine) == (None, None, "devbox")
    assert {shown.cwd, shown.project, shown.worktree} == {"devbox:/home/me/app"}
    assert shown.terminal.socket == "devbox:/tmp/tmux-0/default"
    assert (other.terminal, other.can) == (None, [])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("agent", b"\xff{"),
        ("agent", b"[" * 100_000),
        ("agent", agent(lifecycle="asleep")),
        ("agent", agent("ses-9@laptop")),
        ("agent", agent("-oProxyCommand=x")),
        ("agent", agent(aliases=["../x"])),
        ("agent", agent(title="x" * 3_000_000)),
        ("question", question("a/b")),
        ("board", {}),
    ],
    ids=range(9),
)
async def test_a_bad_event_is_named_and_changes_nothing(desk, name, data):
    link, remote = desk.attach()
    await link.hello(agent())
    before = desk.agents()
    await link.send(name, data)
    assert desk.agents() == before and remote.mirror.questions() == []
    assert remote.facts.reachable and f"`{name}`" in remote.facts.problem
    await link.send("agent", agent(lifecycle="idle"))
    assert desk.agents()[ID].lifecycle == "idle"


async def test_one_odd_session_does_not_hide_its_machine(desk):
    link, remote = desk.attach(skew=600)
    times = [float("nan"), 1e300, -1e12, 1.8e12]
    odd = [agent(f"ses-{n}", since=since) for n, since in enumerate(times)]
    await link.hello(agent("../x"), agent("human", since=0), *odd)
    assert {id: each.since for id, each in desk.agents().items()} == {
        f"{id}@devbox": 0 for id in ("human", "ses-0", "ses-1", "ses-2", "ses-3")
    }
    assert remote.facts.reachable and "an id has characters" in remote.facts.problem


async def test_a_machines_age_includes_the_time_that_this_one_slept(desk, monkeypatch):
    link, remote = desk.attach()
    await link.hello(agent())
    heard_at = desk.clock.now()
    monkeypatch.setattr(desk.clock, "now", lambda: heard_at + 8 * 3600)
    await link.cut()
    assert remote.facts.heard_at == desk.agents()[ID].heard_at == heard_at


async def test_a_hub_can_speak_of_no_other_machine(desk):
    link, _ = desk.attach()
    await link.hello()
    del desk.events[:]
    await link.send("machine", {"name": "other", "link": "ssh", "removed": True})
    await link.send("snapshot", {"agents": [agent()]})
    await link.send("board", {"project": "other:/srv"})
    assert [event.project for event in desk.events] == ["devbox:other:/srv"]


async def test_a_mirror_is_bounded_and_lets_finished_sessions_go(desk, monkeypatch):
    monkeypatch.setattr(mirror, "MAX_AGENTS", 20)
    link, remote = desk.attach()
    await link.hello(agent())
    for number in range(100):
        await link.send("agent", agent(f"ses-ended-{number}", "ended"))
    assert ID in desk.agents() and remote.facts.problem is None
    for number in range(100):
        await link.send("agent", agent(f"ses-live-{number}"))
    assert len(desk.agents()) == 20 and "more sessions" in remote.facts.problem


async def test_what_a_machine_allows_decides_what_is_offered(desk):
    link, remote = desk.attach(ssh=False)
    terminal = {"pane": "%1", "socket": "/s"}
    await link.hello(agent(terminal=terminal), access="read", questions=[question()])
    assert desk.agents()[ID].can == [] and not remote.mirror.questions()[0].answerable
    await link.hello(agent(terminal=terminal), questions=[question()])
    assert desk.agents()[ID].can == ["send", "stop"] and remote.mirror.questions()[0].answerable
    assert "No SSH link" in desk.agents()[ID].cannot["jump"]


async def test_one_hub_is_shown_once_also_across_its_restart(desk):
    (member, by_fleet), (link, _) = desk.attach("box", ssh=False), desk.attach()
    await member.hello(agent())
    await link.hello(agent())
    assert (list(desk.agents()), by_fleet.facts.same_as) == ([ID], "devbox")
    for each in (member, link):
        await each.hello(agent(), hub="restarted")
        assert list(desk.agents()) == [ID]

    await desk.machines.detach("devbox")
    assert list(desk.agents()) == ["ses-1@box"] and link.closed


async def test_this_hub_is_not_shown_again_and_no_member_hides_another(desk):
    links = [desk.attach(name, ssh=name == "me")[0] for name in ("me", "a", "b")]
    await links[0].hello(agent(), hub=desk.machines.hub_id)
    for link in links[1:]:
        await link.hello(agent())
    assert list(desk.agents()) == ["ses-1@a", "ses-1@b"]
    for name, error in [("a", Conflict), ("laptop", Conflict), ("a@b", Invalid)]:
        with pytest.raises(error):
            desk.attach(name)


async def test_an_older_hub_is_read_and_asked_whether_it_is_there(desk):
    link, remote = desk.attach()
    answers = {"version": "0.1.0", "pid": 7, "started_at": 1.0, "questions": [question()]}
    then = desk.clock.now() - 300
    answers["sessions"] = [agent(since=then), agent("ses-2", "dead", then)]

    async def serve(request):
        return LinkReply(200, json.dumps(answers | {"now": desk.clock.now() - 300}).encode())

    link.serve = serve
    await link.send("snapshot", {"agents": [agent(since=then)]})
    assert desk.agents()["ses-2@devbox"].lifecycle == "dead"
    assert (desk.agents()[ID].since, desk.agents()[ID].can) == (desk.clock.now(), [])
    await desk.clock.advance(60)
    assert remote.facts.reachable and "Upgrade" in remote.facts.problem
    assert "Upgrade" in remote.mirror.questions()[0].why_not

    link.serve = lambda request: desk.clock.sleep(1000)
    await desk.clock.advance(5)
    assert not remote.facts.reachable


async def test_the_end_of_a_remote_hub_chat_is_told_with_its_last_words(desk):
    chats, ended = RemoteChats(desk.machines.remote_events), []
    chats.on_end(ended.append)
    link, _ = desk.attach()
    await link.hello(agent())
    for seq, fields in enumerate(
        [
            {"type": "start"},
            {"type": "text", "text": "Looking"},
            {"type": "text", "text": "All ", "opens": True},
            {"type": "text", "text": "done"},
            {"type": "end", "state": "finished"},
        ]
    ):
        await link.send("chat", {"session_id": "ses-1", "seq": seq} | fields)
    assert [(run.session_id, run.state, run.text) for run in ended] == [
        (ID, "finished", "All done")
    ]
    assert chats.drives(desk.agents()[ID])
