-- The starts of agents that are under way. A row says what to undo if its start fails.
CREATE TABLE start_attempts (
    id TEXT PRIMARY KEY,
    data TEXT NOT NULL
) WITHOUT ROWID;
