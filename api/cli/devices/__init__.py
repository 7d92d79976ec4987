"""The commands that pair, list and revoke devices."""
