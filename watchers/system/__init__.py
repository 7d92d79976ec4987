"""The operating system: files, processes, tmux and the user's service manager."""
