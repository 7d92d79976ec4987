"""A plain summary of what an agent did, made from its messages and its trace events.

event   One line of a trace file, written by a hook or by a workflow tool.
call    One use of a tool, from the request to the result.
step    One line of the summary. It may stand for several calls of one kind.
"""
