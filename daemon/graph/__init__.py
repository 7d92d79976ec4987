"""The graph that the hub knows of a project: tasks, docs, commits, files and sessions.

It is put together for each question from what other parts keep, and is stored nowhere.
"""
