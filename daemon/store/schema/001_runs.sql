-- The hub's latest run of each session that it has driven.
CREATE TABLE runs (
    session_id TEXT PRIMARY KEY,
    purpose TEXT NOT NULL,
    state TEXT NOT NULL,
    error TEXT,
    role TEXT,
    model TEXT,
    task TEXT,
    cwd TEXT NOT NULL,
    -- The role as JSON, so that the chat keeps it when its file changes or goes.
    role_file TEXT
) WITHOUT ROWID;
