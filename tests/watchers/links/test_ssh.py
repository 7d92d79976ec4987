"""The SSH link, with the real ssh, a real sshd and a real hub."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.machines.link import LinkDown, LinkRequest, NotSent
from agent_hub.daemon.machines.model import SshTarget
from agent_hub.watchers.links.ssh.link import SshLink
from agent_hub.watchers.links.ssh.target import Target
from agent_hub.watchers.system.home import Home
from tests.rig.hub import COMMAND, eventually
from tests.rig.sshd import Sshd, make_key


class SkippingClock(SystemClock):
    skipped = 0

    def monotonic(self):
        return super().monotonic() + self.skipped


@pytest.fixture
def sshd(unstarted_hub):
    with Sshd(unstarted_hub) as sshd:
        yield sshd


def link_to(sshd, clock=None, **target):
    target = SshTarget(**{"destination": sshd.destination, "config": str(sshd.config)} | target)
    return contextlib.aclosing(
        Closing(SshLink("box", target, Home(sshd.folder), clock or SystemClock()))
    )


class Closing:
    """A link, with the two things that the tests ask of it."""

    def __init__(self, link):
        self.events, self.request, self.aclose = link.events, link.request, link.close

    async def pid(self):
        """Connect, and give the pid of the hub that answers."""
        async with contextlib.aclosing(self.events()) as events:
            assert (await anext(events)).name in ("hello", "snapshot")
        return json.loads((await self.request(LinkRequest("GET", "/api/health"))).body)["pid"]

    async def problem(self):
        with pytest.raises(LinkDown) as caught:
            await self.pid()
        return str(caught.value)


def script(path, text):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def ssh_processes(parent=None):
    below = psutil.Process(parent).children(recursive=True)
    return [each for each in below if each.name() == "ssh"]


def folder_of(ssh):
    return os.path.dirname(ssh.cmdline()[ssh.cmdline().index("-S") + 1])


async def test_a_config_made_for_logins_and_noisy_start_up_files_do_no_harm(hub, sshd):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    sshd.configure(
        ControlMaster="auto",
        ControlPath=sshd.folder / "master",
        ControlPersist="yes",
        LocalForward=f"{port} 127.0.0.1:{hub.port}",
        ExitOnForwardFailure="yes",
        RemoteCommand="touch ~/ran",
        RequestTTY="force",
        PermitLocalCommand="yes",
        LocalCommand=f"touch {hub.user_home}/ran",
        ForkAfterAuthentication="yes",
        SessionType="none",
        StdinNull="yes",
        IgnoreUnknown="UseKeychain",
        UseKeychain="yes",
    )
    (hub.user_home / ".bashrc").write_text("echo /no/hub.sock; echo warning >&2; printf '\\377 hi'")
    async with link_to(sshd) as link:
        assert await link.pid() == hub.process.pid
        [ssh] = ssh_processes()
        assert [end.status for end in ssh.net_connections("tcp")] == ["ESTABLISHED"]
    assert not (hub.user_home / "ran").exists()
    assert not (sshd.folder / "master").exists()
    assert not ssh_processes()


async def test_a_hub_that_is_missing_old_or_stopped_is_named_with_what_to_run(unstarted_hub, sshd):
    hub, clock = unstarted_hub, SkippingClock()

    async def problem_with(text):
        script(sshd.command, text)
        clock.skipped += 60
        return await link.problem()

    sshd.command.unlink()
    async with link_to(sshd, clock) as link:
        assert "has no agent-hub on the PATH" in await link.problem()
        assert "too old" in await problem_with("echo No such command >&2; exit 2")
        assert "It says: Broken." in await problem_with("echo Broken >&2; exit 1")
        stopped = await problem_with(f'exec {COMMAND} "$@"')
        assert f"No hub runs on devbox for {hub.home}" in stopped
        assert f"devbox {sshd.command} service install`" in stopped
        assert hub.start().process.pid == await link.pid()
        assert hub.restart().process.pid == await link.pid()
    assert sshd.logins == 1

    script(sshd.command, "exit 2")  # an old hub is found at the usual place
    async with link_to(sshd) as link:
        assert await link.pid() == hub.process.pid


async def test_a_command_is_a_path_and_never_shell_text(hub, sshd):
    odd = hub.user_home / "it's $(touch ran); a `name`"
    sshd.command.rename(odd)
    for command in (str(odd), f"~/{odd.name}"):
        async with link_to(sshd, command=command) as link:
            assert await link.pid() == hub.process.pid
    async with link_to(sshd, command=f"touch {hub.user_home}/ran") as link:
        assert "has no agent-hub at touch" in await link.problem()
    assert not (hub.user_home / "ran").exists()


@pytest.mark.parametrize(
    "destination", ["-oProxyCommand=x", "a b", "a;b", "$(a)", "me@-x", "ssh://-x", "`a`", "a'b"]
)
def test_a_destination_is_never_an_option_or_shell_text(destination):
    with pytest.raises(Invalid, match="not an ssh destination"):
        Target(destination)


def test_what_a_machine_names_for_a_jump_is_checked_and_quoted():
    target = Target("ssh://me@[::1]:22")
    *_, dashes, destination, command = target.attach_command("/tmp/a b;$(c)", "%3")
    assert (dashes, destination) == ("--", target.destination)
    assert shlex.split(command)[-2:] == ["/tmp/a b;$(c)", "%3"]
    for named in [("-f", "%3"), ("/a'b", "%3"), ("/a\nb", "%3"), ("/a\\", "%3"), ("/a", "%3; b")]:
        with pytest.raises(Invalid):
            target.attach_command(*named)


async def test_an_unknown_or_changed_host_key_is_refused(sshd):
    sshd.known_hosts.write_text("")
    async with link_to(sshd) as link:
        assert f"Run `ssh -F {sshd.config} devbox` once" in await link.problem()
    assert sshd.known_hosts.read_text() == ""
    sshd.known_hosts.write_text(f"[127.0.0.1]:{sshd.port} {make_key(sshd.folder / 'other')}")
    async with link_to(sshd) as link:
        assert "is not the one that ssh knows" in await link.problem()
    assert sshd.logins == 0


async def test_a_key_with_a_passphrase_needs_an_agent_and_is_never_asked_for(
    hub, sshd, monkeypatch
):
    asked, clock = sshd.folder / "asked", SkippingClock()
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setenv("SSH_ASKPASS", script(sshd.folder / "askpass", f"touch {asked}"))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    agent_socket = sshd.folder / "agent"
    key = sshd.key.read_bytes()
    subprocess.run(["ssh-keygen", "-qp", "-a1", "-N", "secret", "-f", sshd.key], check=True)
    async with link_to(sshd, clock, agent_socket=str(agent_socket)) as link:
        assert "ssh-add" in await link.problem()
        with subprocess.Popen(["ssh-agent", "-D", "-a", agent_socket]) as agent:
            try:
                eventually(agent_socket.exists)
                env = os.environ | {"SSH_AUTH_SOCK": str(agent_socket)}
                subprocess.run(["ssh-add", "-q", "-"], input=key, env=env, check=True)
                assert "ssh-add" in await link.problem()  # a refused login is not repeated at once
                clock.skipped += 60
                assert await link.pid() == hub.process.pid
            finally:
                agent.terminate()
    assert not asked.exists()


async def test_a_host_that_only_the_user_can_log_in_to_is_reached_through_that_login(hub, sshd):
    control, key = sshd.folder / "100%", sshd.key.rename(sshd.folder / "second-factor")
    sshd.configure(ControlMaster="auto", ControlPath=f"{control}%", IdentitiesOnly="yes")
    login = ["ssh", "-F", sshd.config, "-i", key, "-N", sshd.destination]
    async with link_to(sshd) as waiting:
        assert "give it a ControlMaster" in await waiting.problem()
        with subprocess.Popen(login) as master:
            try:
                eventually(control.exists)
                async with link_to(sshd) as new:
                    assert await new.pid() == await waiting.pid() == hub.process.pid
                assert await waiting.pid() == hub.process.pid
                assert (sshd.logins, master.poll(), control.exists()) == (1, None, True)
            finally:
                master.terminate()
        await waiting.problem()
        assert "refused the login" in await waiting.problem()


async def test_it_logs_in_again_after_its_socket_was_cleaned_away(hub, sshd):
    async with link_to(sshd) as link:
        await link.pid()
        [ssh] = ssh_processes()
        shutil.rmtree(folder_of(ssh))
        assert await link.pid() == hub.process.pid
        assert len(ssh_processes()) == 1


async def test_a_server_that_forwards_nothing_and_a_bad_config_are_named(hub):
    with Sshd(hub, AllowStreamLocalForwarding="no") as sshd:
        async with link_to(sshd) as link:
            assert "AllowStreamLocalForwarding" in await link.problem()
        sshd.configure(NoSuchSetting="yes")
        async with link_to(sshd) as link:
            assert "Bad configuration option: nosuchsetting" in await link.problem()


async def test_it_logs_in_again_after_a_cut_and_after_the_server_was_gone(hub, sshd):
    async with link_to(sshd) as link:
        events = link.events()
        await anext(events)
        sshd.kill()
        with pytest.raises(LinkDown, match="broke"):
            [event async for event in events]
        await link.problem()
        assert "Connection refused" in await link.problem()
        with pytest.raises(NotSent):
            await link.request(LinkRequest("GET", "/api/health"))
        sshd.start()
        assert await link.pid() == hub.process.pid


HOLDER = """
import asyncio, sys
from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.machines.model import SshTarget
from agent_hub.watchers.links.ssh.link import SshLink

async def hold():
    target = SshTarget(destination="inner", config=sys.argv[1])
    async for event in SshLink("box", target, None, SystemClock()).events():
        print(event.name, flush=True)

asyncio.run(hold())
"""


def test_no_ssh_outlives_a_killed_hub_even_behind_a_stalled_jump_host(hub, sshd):
    outer = sshd.config.read_text()
    sshd.config.write_text(f"{outer}{outer.replace('Host devbox', 'Host inner')}ProxyJump devbox\n")
    command = [sys.executable, "-c", HOLDER, sshd.config]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline()
            started = psutil.Process(holder.pid).children(recursive=True)
            ssh, _jump = ssh_processes(holder.pid)
            folder = folder_of(ssh)
            assert os.listdir(folder) == ["hub"]
            sshd.stall()
        finally:
            holder.send_signal(signal.SIGKILL)

    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    eventually(lambda: not any(map(alive, started)), 5)  # before ssh would give up by itself
    assert not os.path.exists(folder)
