"""Sending notifications to ntfy, Slack, Telegram and other services, through Apprise."""
