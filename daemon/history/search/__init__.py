"""Search. Its word index is tantivy's, and is built from the bundles in `index.db`.

Only `documents`, `writer` and `ranking` import tantivy, and the daemon loads them at the first use.
"""
