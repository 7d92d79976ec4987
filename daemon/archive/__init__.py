"""The rules of the archive: its limits, its answers, and a chat as Markdown."""
