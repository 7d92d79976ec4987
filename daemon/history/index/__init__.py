"""`index.db`: the history index. It is a cache, and is rebuilt if it is damaged or outdated."""
