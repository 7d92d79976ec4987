"""pi: its session files, and an extension for presence and control."""
