"""The command that tries the notification settings."""
