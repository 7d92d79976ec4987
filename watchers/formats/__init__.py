"""Readers of the file formats that belong to no single agent."""
