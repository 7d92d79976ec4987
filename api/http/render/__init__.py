"""Rendering Markdown, code and diffs for the page."""
