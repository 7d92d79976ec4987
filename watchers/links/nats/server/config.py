"""The config of `nats-server`, under which no member can speak as another or overhear one.

Subject permissions alone can't do that. JetStream answers on whatever reply subject a request
names, so a member could have the server write in another's name. Each member therefore has an
account of its own, which such an answer never leaves, and imports only what is meant for it.
"""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from agent_hub.daemon.core.model import Model
from agent_hub.daemon.core.settings import MachineName
from agent_hub.watchers.links.nats import subjects

_BUCKET_ACCOUNT = "bucket"
# The server answers JetStream's subjects in every account itself, so ours go by another name.
_STREAM_INFO = "hub.bucket.info"
_HEADER = "# Written by `agent-hub machine server`, which replaces any change made here.\n"


class ServerMember(Model):
    key: str = Field(description="The public half of its nkey.")
    watch: bool


class ServerPlan(Model):
    url: str
    listen: str
    expiry_seconds: float
    admin_key: str
    members: dict[MachineName, ServerMember] = Field(default_factory=dict)

    @property
    def tls(self) -> bool:
        return self.url.startswith("tls:")


def render_config(plan: ServerPlan, folder: Path) -> str:
    config: dict[str, object] = {
        "listen": plan.listen,
        "jetstream": {"store_dir": str(folder / "store"), "max_memory_store": 512 * 1024 * 1024},
        # While the server waits to write to a stalled member, it holds up whoever sends to it.
        "write_deadline": "2s",
        "accounts": {
            _BUCKET_ACCOUNT: {
                "jetstream": "enabled",
                "users": [{"nkey": plan.admin_key}],
                "exports": [
                    {"service": subjects.stored("*")},
                    {"service": subjects.fetch("*")},
                    {"service": subjects.STREAM_INFO},
                    {"stream": subjects.presence("*")},
                ],
            },
            **{_account(name): _member_account(name, plan.members) for name in plan.members},
        },
    }
    if plan.tls:
        files = {"cert_file": str(folder / "server.pem"), "key_file": str(folder / "server.key")}
        config["tls"] = files | {"timeout": 5}
    return _HEADER + json.dumps(config, indent=1, ensure_ascii=False) + "\n"


def _account(member: str) -> str:
    return f"member-{member}"


def _member_account(name: str, members: Mapping[str, ServerMember]) -> dict[str, object]:
    watch = members[name].watch
    # One that only shares sees its own keys and pulses alone, and may ask only a namesake.
    seen = "*" if watch else name
    services = [subjects.stored(name), subjects.fetch(seen)]
    sent = [
        subjects.pulse(name),
        subjects.message("reply", "*", name),
        subjects.message("ask", seen, name),
    ]
    heard = [subjects.pulse(seen), subjects.message("ask", name, "*"), f"{subjects.inbox(name)}.>"]
    streams = []
    if watch:
        heard += [subjects.presence("*"), subjects.message("reply", name, "*")]
        streams.append((_BUCKET_ACCOUNT, subjects.presence("*")))
    for other, member in members.items():
        if other != name and member.watch:
            streams.append((_account(other), subjects.message("ask", name, other)))
        if other != name and watch:
            streams.append((_account(other), subjects.message("reply", name, other)))
            streams.append((_account(other), subjects.pulse(other)))
    permissions = {
        "publish": [*services, subjects.STREAM_INFO, _STREAM_INFO, *sent],
        "subscribe": heard,
    }
    info = {"account": _BUCKET_ACCOUNT, "subject": subjects.STREAM_INFO}
    return {
        "users": [{"nkey": members[name].key, "permissions": permissions}],
        "mappings": {subjects.STREAM_INFO: _STREAM_INFO},
        "exports": [{"stream": subject} for subject in sent],
        "imports": [
            {"service": info, "to": _STREAM_INFO},
            *({"service": {"account": _BUCKET_ACCOUNT, "subject": each}} for each in services),
            *({"stream": {"account": account, "subject": each}} for account, each in streams),
        ],
    }
