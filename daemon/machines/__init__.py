"""Other machines' hubs: the links to them, and this hub's mirror of what they report."""
