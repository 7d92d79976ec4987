-- A session's names, kept for good. Of two rows that turn out to be one, the lower `number` stays.
CREATE TABLE sessions (
    number INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL UNIQUE,
    agent TEXT NOT NULL,
    sdk_uuid TEXT,
    UNIQUE (sdk_uuid, agent)
);

CREATE TABLE aliases (
    alias TEXT NOT NULL,
    agent TEXT NOT NULL,
    session_id TEXT NOT NULL,
    PRIMARY KEY (alias, agent)
) WITHOUT ROWID;
CREATE INDEX aliases_by_session ON aliases (session_id);

-- The last verdict on each session that presence has seen.
CREATE TABLE verdicts (
    session_id TEXT PRIMARY KEY,
    live INTEGER NOT NULL,
    judged_at REAL NOT NULL,
    seen_at REAL NOT NULL,
    agent_json TEXT NOT NULL,
    -- The file and the process that spoke for it, to tell after a restart how it ended.
    witness_json TEXT,
    -- Its timeline, as [[start, lifecycle], ...].
    marks_json TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX verdicts_by_time ON verdicts (live, judged_at);

CREATE TABLE projects (
    root TEXT PRIMARY KEY,
    removed INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Where each working folder belonged, so that history outlives a removed worktree.
CREATE TABLE places (
    cwd TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    worktree TEXT
) WITHOUT ROWID;
