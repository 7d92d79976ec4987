"""What every feature builds on: events, time, tasks, health, errors and settings."""
