-- `data` is a TaskEvent as JSON. The other columns repeat what queries need.
CREATE TABLE task_events (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    task_id TEXT NOT NULL,
    type TEXT NOT NULL,
    session_id TEXT,
    data TEXT NOT NULL
);
CREATE INDEX task_events_by_task ON task_events (project, task_id);

-- `data` is a Claim as JSON.
CREATE TABLE task_claims (
    project TEXT NOT NULL,
    task_id TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (project, task_id)
) WITHOUT ROWID;

-- The write that is under way, as JSON. A project's tasks are written one at a time.
CREATE TABLE task_intents (
    project TEXT PRIMARY KEY,
    data TEXT NOT NULL
);
