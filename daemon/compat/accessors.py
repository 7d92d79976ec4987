"""Released functions that took the hub and gave one of its parts, which are now its attributes."""

from operator import attrgetter

board = attrgetter("boards")
edits = attrgetter("edits")
history = attrgetter("history")
inbox = attrgetter("inbox")
ledgers = attrgetter("ledgers")
library = attrgetter("docs")
renderer = attrgetter("renderer")
runner = attrgetter("runner")
traces = attrgetter("traces")
