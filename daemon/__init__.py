"""The rules and the state of Agent Hub. It knows no agent's files, SDK or web server.

The words used throughout:

session    One conversation of one agent. It may outlive a process, or have several.
hub id     The hub's name for a session (`session_id`). The agent's own name is `sdk_uuid`.
evidence   What a watcher saw of a session: a status, a record, a transcript's tail.
verdict    What `presence` makes of the evidence: a lifecycle, and the reason in words.
Agent      A session's verdict and facts, as every surface shows them.
project    A repository with all its worktrees, else a folder.
port       What the core asks of the outside world. An adapter in `watchers` fills it.
"""

from agent_hub.daemon import compat

__version__ = "0.2.0"

compat.install()
