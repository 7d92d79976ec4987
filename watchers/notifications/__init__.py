"""Delivering notifications, on this machine and through other services."""
