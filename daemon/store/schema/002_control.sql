ALTER TABLE runs ADD COLUMN ended_at REAL;

-- Prompts that the hub has accepted and that no agent has taken.
CREATE TABLE pending_prompts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL,
    text TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    created_at REAL NOT NULL,
    way TEXT NOT NULL DEFAULT 'run',
    command INTEGER NOT NULL DEFAULT 0,
    -- Set before a terminal is given the prompt, with the end of the agent's record at that time.
    handed_at REAL,
    record_cursor TEXT
);
CREATE INDEX pending_prompts_by_session ON pending_prompts (session_id);

-- Streamed text that the agent has not written to its transcript.
CREATE TABLE partial_replies (
    session_id TEXT NOT NULL,
    started_at REAL NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (session_id, started_at)
);

-- What each task author was asked for. A row is deleted when the user dismisses the run.
CREATE TABLE author_requests (
    session_id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    prompt TEXT NOT NULL,
    started_at REAL NOT NULL
);

-- The user's answer to whether a project's own hooks and settings may run in hub chats.
CREATE TABLE project_trust (
    project TEXT PRIMARY KEY,
    trusted INTEGER NOT NULL
) WITHOUT ROWID;
