"""The link to a machine through the user's own OpenSSH."""
