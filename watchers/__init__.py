"""The adapters to the outside world: files, processes, git, and one folder an agent."""

import agent_hub.daemon  # noqa: F401  (it makes the released module paths importable)
