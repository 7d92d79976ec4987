"""Every agent's conversations, live or long ended: the index, its search, and snapshots."""
