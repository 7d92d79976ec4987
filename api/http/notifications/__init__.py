"""The route that tries the notification settings."""
