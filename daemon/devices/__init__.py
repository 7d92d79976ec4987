"""Phones and other devices that reach the hub at its public address, each with its own token."""
