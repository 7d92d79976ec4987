-- A ledger is keyed by the agent's own id, which stays the same when two hub ids merge.

-- One call of the agent's question tool. A round that is seen again is known by its call.
CREATE TABLE ledger_rounds (
    round INTEGER PRIMARY KEY,
    agent TEXT NOT NULL,
    sdk_uuid TEXT NOT NULL,
    call_id TEXT NOT NULL,
    uuid TEXT NOT NULL,
    ts REAL,
    UNIQUE (agent, sdk_uuid, call_id)
);

CREATE TABLE ledger_entries (
    round INTEGER NOT NULL REFERENCES ledger_rounds ON DELETE CASCADE,
    id TEXT NOT NULL,
    section TEXT NOT NULL,
    question TEXT NOT NULL,
    answer TEXT NOT NULL,
    parent TEXT NOT NULL DEFAULT '',
    UNIQUE (round, id)
);

CREATE TRIGGER ledger_entries_keep_their_words
BEFORE UPDATE OF round, id, question, answer ON ledger_entries
BEGIN
    SELECT RAISE(ABORT, 'only the section and the parent of an entry can change');
END;

CREATE TABLE ledger_dismissals (
    agent TEXT NOT NULL,
    sdk_uuid TEXT NOT NULL,
    cited TEXT NOT NULL,
    PRIMARY KEY (agent, sdk_uuid, cited)
) WITHOUT ROWID;
