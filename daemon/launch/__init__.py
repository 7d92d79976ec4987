"""Starting an agent: in a terminal or as a hub chat, on a task, in a worktree of its own."""
