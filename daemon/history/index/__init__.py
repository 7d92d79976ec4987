"""`index.db`: the history index. It is a cache, so any doubt about it is settled by a rebuild."""
