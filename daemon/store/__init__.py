"""The database and its migrations. It imports no feature: each feature keeps its own SQL."""
