"""The adapters to the outside world: files, processes, git, and one folder an agent."""
