"""What hub chats and the actions on terminals need from the adapters and from tmux."""
