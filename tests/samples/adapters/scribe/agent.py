#!/usr/bin/env python3
"""An invented ACP agent. Its prompt is a script, with steps separated by ` ;; `.

It keeps its sessions in `~/.scribe`, where a file named `fault` makes it fail to start.
"""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

FOLDER = Path.home() / ".scribe"
MODELS = [{"value": name, "name": name} for name in ("small", "large")]
MODEL = {"id": "m", "name": "Model", "category": "model", "type": "select", "options": MODELS}


class Cancelled(Exception):
    pass


def write(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def read():
    return json.loads(sys.stdin.readline() or sys.exit())


class Agent:
    def __init__(self):
        self.session, self.servers, self.model = None, [], "small"

    def update(self, kind, /, **fields):
        update = {"sessionUpdate": kind, **fields}
        write(method="session/update", params={"sessionId": self.session, "update": update})

    def say(self, text):
        for word in text.splitlines(keepends=True):
            self.update("agent_message_chunk", content={"type": "text", "text": word})

    def ask(self, kinds, size=0):
        """Request a permission with options of these kinds, and say which one was chosen."""
        call = {"toolCallId": uuid.uuid4().hex}
        arguments = {"command": "make clean", "padding": "x" * int(size)}
        self.update("tool_call", **call, title="Tidy up", kind="execute", rawInput=arguments)
        kinds = kinds.split(",")
        options = [
            {"optionId": str(n), "name": f"Option {n}", "kind": kind}
            for n, kind in enumerate(kinds)
        ]
        request = {"sessionId": self.session, "toolCall": call, "options": options}
        write(id="ask", method="session/request_permission", params=request)
        cancelled = False
        while (answer := read()).get("id") != "ask":
            cancelled = True
        chosen = answer["result"]["outcome"].get("optionId")
        kind = kinds[int(chosen)] if chosen else "nothing"
        with (FOLDER / "chosen").open("a") as file:
            print(kind, file=file)
        if cancelled:
            raise Cancelled
        status = "completed" if kind.startswith("allow") else "failed"
        output = [{"type": "content", "content": {"type": "text", "text": "swept"}}]
        self.update("tool_call_update", **call, status=status, content=output)
        self.say(f"chose {kind}")

    def hang(self):
        read()
        raise Cancelled

    def spawn(self):
        subprocess.Popen(["sleep", "600"], start_new_session=True)

    def crash(self):
        print("out of ink", file=sys.stderr, flush=True)
        os._exit(3)

    def fail(self):
        raise RuntimeError("the model is overloaded")

    def describe(self):
        self.say(json.dumps({"servers": self.servers, "model": self.model, "words": sys.argv[1:]}))

    def prompt(self, text):
        with (FOLDER / self.session).open("a") as file:
            print(text, file=file)
        try:
            for step in text.partition("\n")[0].split(" ;; "):
                verb, _, rest = step.partition(" ")
                if verb == "say":
                    self.say(rest)
                elif verb in ("ask", "hang", "spawn", "crash", "fail", "describe"):
                    getattr(self, verb)(*rest.split())
        except Cancelled:
            return {"stopReason": "cancelled"}
        return {"stopReason": "end_turn"}

    def answer(self, method, params):
        self.servers = params.get("mcpServers", self.servers)
        if method == "initialize":
            return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
        if method == "session/prompt":
            return self.prompt(params["prompt"][0]["text"])
        if method == "session/new":
            self.session = "../escape" if FAULT == "id" else f"s-{uuid.uuid4().hex}"
        elif method == "session/load":
            self.session = params["sessionId"]
            self.say((FOLDER / self.session).read_text())
        elif method == "session/set_config_option":
            self.model = params["value"]
        return {"sessionId": self.session, "configOptions": [MODEL | {"currentValue": self.model}]}


FOLDER.mkdir(exist_ok=True)
FAULT = (FOLDER / "fault").read_text() if (FOLDER / "fault").exists() else None
agent = Agent()
if FAULT == "crash":
    agent.crash()
print("Scribe greets you with a line that is no JSON.", flush=True)
while True:
    message = read()
    if "id" not in message or "method" not in message:
        continue
    if FAULT == "login" and message["method"] == "session/new":
        write(id=message["id"], error={"code": -32000, "message": "Authentication required"})
        continue
    try:
        write(id=message["id"], result=agent.answer(message["method"], message["params"]))
    except (OSError, RuntimeError) as error:
        write(id=message["id"], error={"code": -32603, "message": str(error)})
