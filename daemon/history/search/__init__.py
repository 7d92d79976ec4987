"""Search. Its word index is tantivy's, and is built from the bundles in `index.db`.

Only `documents`, `writer`, `forms`, `matching` and `ranking` import tantivy. The daemon loads them
at the first use.
"""
