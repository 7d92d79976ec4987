"""Agent hooks: what they write, and how they get into an agent's settings.

An agent starts a hook for every event, so `event`, `journal`, `ancestry` and `program` import
only the standard library. What differs between agents is in each agent's `hook` and `integration`.
"""
