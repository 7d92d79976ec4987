"""Which `claude` a hub chat runs, and what the user hears if that one can't run."""

from tests.rig.chats import (
    add_project,
    outcome,
    send,
    start,
)
from tests.rig.real_claude import claude_binary


def install_claude(folder, text):
    folder.mkdir(parents=True)
    (folder / "claude").write_text(f"#!/bin/sh\n{text}\n")
    (folder / "claude").chmod(0o755)


def test_a_claude_that_is_too_old_is_not_run(hub, rig):
    install_claude(hub.user_home / ".local" / "bin", "echo '2.0.76 (Claude Code)'")
    add_project(hub)
    refused = hub.request("POST", "/api/cognition/chat", {"prompt": "hi"}, project=hub.project)
    assert refused.status == 503
    assert all(word in refused.error["message"] for word in ("2.0.76", "2.1.248", "claude update"))


def test_under_a_service_it_runs_the_claude_of_the_login_shell(unstarted_hub, rig):
    hub, seen = unstarted_hub, unstarted_hub.root / "seen"
    install_claude(hub.user_home / "tools", f'env > {seen}; exec {claude_binary()} "$@"')
    (hub.user_home / ".profile").write_text(
        'echo Welcome; export PATH="$HOME/tools:$PATH" FROM_PROFILE=yes BOTH=profile\n'
    )
    del hub.env["TERM"]
    hub.env |= {"SHELL": "/bin/sh", "BOTH": "daemon", "TMUX_PANE": "%1", "CLAUDE_PID": "1"}
    hub.start()

    assert outcome(hub, start(hub, "hello"))["state"] == "finished"
    env = dict(line.partition("=")[::2] for line in seen.read_text().splitlines())
    assert (env["FROM_PROFILE"], env["BOTH"]) == ("yes", "daemon")
    assert env["PATH"].startswith(str(hub.user_home / "tools"))
    assert not {"TMUX_PANE", "CLAUDE_PID"} & env.keys()


def test_a_claude_that_does_not_start_is_an_error_with_its_own_words(hub, rig):
    install_claude(hub.user_home / ".local" / "bin", "echo 'libfoo is missing' >&2; exit 7")
    stream = hub.stream()
    add_project(hub)
    failed = hub.request("POST", "/api/cognition/chat", {"prompt": "hi"}, project=hub.project)
    assert failed.status == 503
    assert "did not start" in failed.error["message"]
    assert "libfoo is missing" in failed.error["message"]

    # It wrote no transcript, and still the session goes on once the fault is mended.
    (hub.user_home / ".local" / "bin" / "claude").unlink()
    chat = stream.wait("chat", lambda event: event["state"] == "failed")["session_id"]
    send(hub, chat, "/context")
    assert outcome(hub, chat)["state"] == "finished"
    stream.wait("chat", lambda event: "Context" in event["text"])
