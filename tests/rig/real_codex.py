"""Drive the real Codex binary offline, as a person at a terminal would.

The binary is the one inside the openai-codex wheel, and `fake_openai` is its model. Codex's
terminal fetches tips from the web whatever its settings say, so the model and every Codex process
share a network namespace that has loopback only. Files, pids and Unix sockets are the host's.

    with CodexRig(home, project) as codex:
        thread_id = codex.run("run: touch x")      # `codex exec`, to its end
        terminal = codex.interactive()
        terminal.prompt("ask: touch y")
        terminal.choose("Would you like to run", "y")
"""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
from codex_cli_bin import bundled_codex_path

from agent_hub.watchers.agents.codex import control
from tests.rig import binaries, fake_openai
from tests.rig.hub import eventually
from tests.rig.terminal import Terminal, Tmux

CONFIG = """\
model = "mock-model"
model_provider = "mock"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
# On a busy machine a prompt and its Enter arrive together, which would count as a paste.
disable_paste_burst = true
analytics = {{ enabled = false }}
feedback = {{ enabled = false }}
thread_unload_delay_secs = {unload_seconds}

[features]
default_mode_request_user_input = true
request_permissions_tool = true
plugins = false
apps = false
remote_plugin = false
daemon_auto_start = {shared}

[model_providers.mock]
name = "mock"
base_url = "{url}"
env_key = "MOCK_KEY"

[projects.{project}]
trust_level = "trusted"
"""


def codex_binary():
    if not binaries.version("codex"):
        return bundled_codex_path()
    packages = binaries.binary("codex").parents[1] / "@openai"
    return next(path for path in packages.glob("codex-*/vendor/*/*/codex") if path.is_file())


FORM_SERVER = """
import json, sys
def say(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for got in map(json.loads, sys.stdin):
    match got.get("method"):
        case "initialize":
            about = {"serverInfo": {"name": "forms", "version": "1"}, "capabilities": {"tools": {}}}
            say(id=got["id"], result=about | {"protocolVersion": got["params"]["protocolVersion"]})
        case "tools/list":
            tool = {"name": "sign", "inputSchema": {"type": "object"}}
            say(id=got["id"], result={"tools": [tool]})
        case "tools/call":
            call, form = got["id"], {"type": "object", "properties": {"name": {"type": "string"}}}
            asked = {"message": "Your name", "requestedSchema": form}
            say(id="form", method="elicitation/create", params=asked)
        case None:
            text = f"the form got {got['result']['action']}"
            say(id=call, result={"content": [{"type": "text", "text": text}]})
        case _ if "id" in got:
            say(id=got["id"], error={"code": -32601, "message": "unknown"})
"""


class CodexTerminal(Terminal):
    """The hub reads a turn's start and end from the rollout, which may be ahead of the screen."""

    _BUSY = "esc to interrupt"

    def prompt(self, text):
        self.wait_idle()  # during a turn, most slash commands are refused
        super().prompt(text)

    def interrupt(self):
        self.wait_for(self._BUSY)
        self.keys("Escape")

    def pane(self):
        """Give its pane as an Agent's `terminal`."""
        pane, socket = self._run("display-message", "-p", "#{pane_id} #{socket_path}").split()
        return {"pane": pane, "socket": socket}

    def wait_idle(self):
        self.wait_without(self._BUSY)


class CodexRig:
    """Codex on the scratch `home`. With `shared`, its terminals use Codex's shared daemon."""

    def __init__(self, home, project, *, shared=False, env=None, unload_seconds=60):
        self.home, self.project = Path(home), Path(project)
        self.folder = self.home / ".codex"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.project.mkdir(parents=True, exist_ok=True)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{codex_binary().parent}{os.pathsep}{os.environ['PATH']}",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "MOCK_KEY": "offline-test-not-a-real-key",
            **(env or {}),
        }
        self._children = []
        self._tmux = Tmux(self.home.parent)
        model = f"ip link set lo up && exec {shlex.join([sys.executable, fake_openai.__file__])}"
        self._model = subprocess.Popen(
            ["unshare", "--map-root-user", "--net", "sh", "-c", model],
            stdout=subprocess.PIPE,
            text=True,
        )
        url = self._model.stdout.readline().strip()
        if not url:
            raise RuntimeError("Codex's tests need `ip`, `unshare` and user namespaces")
        self._inside = ["nsenter", "-t", str(self._model.pid), "-U", "-n", "--preserve-credentials"]
        (self.folder / "config.toml").write_text(
            CONFIG.format(
                url=url,
                unload_seconds=unload_seconds,
                shared=json.dumps(shared),
                project=json.dumps(str(self.project)),
            )
        )
        if shared:
            settings = self.folder / "app-server-daemon" / "settings.json"
            settings.parent.mkdir(exist_ok=True)
            settings.write_text('{"updater": {"autoUpdateEnabled": false}}')
        self._install()

    def _install(self):
        """Be the `codex` on the hub's PATH: like npm's, a script whose child is the real one."""
        script = self.home / "bin" / "codex"
        script.parent.mkdir(exist_ok=True)
        script.write_text(f'#!/bin/sh\nMOCK_KEY=offline {shlex.join(self.command())} "$@"\nexit\n')
        script.chmod(0o755)

    def command(self, *args):
        return [*self._inside, str(codex_binary()), *args]

    def configure(self, toml):
        """Append tables to `config.toml`, such as `[mcp_servers.x]`."""
        with (self.folder / "config.toml").open("a") as file:
            file.write(f"\n{toml}\n")

    def add_form_server(self):
        """Add the MCP server `forms`, whose tool `sign` asks the user to fill in a form."""
        command, script = json.dumps(sys.executable), json.dumps(FORM_SERVER)
        self.configure(
            f'[mcp_servers.forms]\ncommand = {command}\nargs = ["-c", {script}]\n'
            'required = true\ndefault_tools_approval_mode = "approve"'
        )

    def headless(self, prompt, *args, cwd=None):
        """Start `codex exec`. The process gets the attribute `thread_id`."""
        process = subprocess.Popen(
            self.command("exec", "--json", "--skip-git-repo-check", *args, prompt),
            cwd=cwd or self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self._children.append(process)
        process.thread_id = json.loads(process.stdout.readline())["thread_id"]
        return process

    def run(self, prompt, *args, cwd=None):
        """Run `codex exec` to its end, and return the thread's id."""
        process = self.headless(prompt, *args, cwd=cwd)
        process.communicate(timeout=120)
        return process.thread_id

    def interactive(self, *args):
        terminal = self._tmux.open(self.command(*args), self.env, self.project, CodexTerminal)
        # A thread that is resumed at an approval shows the dialog in place of the model's name.
        eventually(lambda: re.search("mock-model|Would you like", terminal.screen()), 120)
        return terminal

    def in_shell(self):
        """Start it as a job of an interactive shell, which gets the terminal back afterwards."""
        terminal = self._tmux.open(["bash", "--norc", "-i"], self.env, self.project, CodexTerminal)
        terminal.keys(shlex.join(self.command()), "Enter")
        terminal.wait_for("mock-model", 120)
        return terminal

    def records(self, thread_id):
        """Read a thread's rollout itself, so that no test takes the hub's word for it."""
        files = sorted(self.folder.glob(f"sessions/*/*/*/*{thread_id}*.jsonl"))
        lines = (line for file in files for line in file.read_text().split("\n")[:-1])
        return [json.loads(line)["payload"] for line in lines]

    def prompts(self, thread_id):
        items = (record.get("item", {}) for record in self.records(thread_id))
        return [item["content"][0]["text"] for item in items if item.get("type") == "UserMessage"]

    def outputs(self, thread_id):
        return [str(record["output"]) for record in self.records(thread_id) if "output" in record]

    @contextlib.contextmanager
    def client(self):
        """Give the SDK's client of a private app-server."""
        from openai_codex.client import CodexClient, CodexConfig

        launch = tuple(self.command("app-server", "--listen", "stdio://"))
        config = CodexConfig(launch_args_override=launch, env=self.env, cwd=str(self.project))
        with CodexClient(config) as client:
            client.initialize()
            yield client

    def trust_hooks(self):
        """Do what a person does at "Hooks need review"."""
        with self.client() as client:
            listed = client._request_raw("hooks/list", {"cwds": [str(self.project)]})
            hooks = listed["data"][0]["hooks"]
            assert hooks, listed
            value = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
            edit = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": value}
            client._request_raw("config/batchWrite", {"edits": [edit]})

    def daemon_pid(self):
        return json.loads((self.folder / "app-server-daemon" / "daemon.pid").read_text())["pid"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux.close()
        for child in self._children:
            child.kill()
            child.wait()
            child.stdout.close()
        with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
            daemon = psutil.Process(self.daemon_pid())
            if daemon.exe().startswith(str(self.folder)):  # else the pid is no longer the daemon's
                daemon.kill()
        with contextlib.suppress(OSError):  # a killed daemon leaves it in a folder of its own
            (self.folder / control.SOCKET).readlink().unlink()
        self._model.kill()
        self._model.communicate()
        # The shared daemon copies its whole package into the folder.
        subprocess.run(["rm", "-rf", str(self.folder / "packages")], check=False)
