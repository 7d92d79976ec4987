-- The requests that were sent through Apprise, so that a restart does not send them again.
CREATE TABLE notified_requests (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    -- When the session's wait began. Several requests may belong to one wait.
    wait_since REAL,
    sent_at REAL NOT NULL
) WITHOUT ROWID;
