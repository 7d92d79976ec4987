"""Transcript files of any agent: finding them, seeing them change, and keeping copies."""
