"""The task board: Markdown files in a project, joined to the sessions that work on them.

task      One file. The file is the truth; the hub adds history and the owner's live state.
owner     The session named in a task that is in progress or in testing.
claim     The hub's note that it gave a task to a session. Only claims are ever released.
intent    A change that is about to be written, stored first so that a crash can't lose its history.
policy    What a project's board allows: its defaults, or coding-os's board config.
"""
