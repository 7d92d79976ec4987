"""Logs whose messages are lists of `parts`, as several agents of one descent write them.

An adapter turns its own records into entries. This package makes the turn, the digest and the
messages from those.
"""
