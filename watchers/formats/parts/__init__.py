"""What Gemini CLI and its fork Qwen Code share, named for the `parts` of their logs' messages.

An adapter turns its own records into entries. This package makes the turn, the digest and the
messages from those. It also has their common hooks, settings and input box.
"""
