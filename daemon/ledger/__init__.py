"""The decision ledger: the append-only record of what the user chose when an agent asked.

entry     One question and its answer, both exact, under an id that never changes.
round     The entries of one call of the agent's question tool.
citation  An entry's id inside an answer.
prompt    The answers as XML, one element a section, each sentence under its id.
"""
