"""Claude Code: its pid files, transcripts, hooks and SDK."""
