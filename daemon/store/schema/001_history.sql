-- Every id of the sessions that tasks refer to. Their transcripts are copied to `snapshots/`.
CREATE TABLE kept_sessions (
    name TEXT PRIMARY KEY
) WITHOUT ROWID;

-- Sessions that `agent-hub forget` removed. They are never indexed or copied again.
CREATE TABLE forgotten_sessions (
    agent TEXT NOT NULL,
    sdk_uuid TEXT NOT NULL,
    -- 0 until all of it is gone, so that a forgetting which was cut short is finished at start.
    done INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (agent, sdk_uuid)
) WITHOUT ROWID;

-- Each indexed session's project, so that `forget` finds it after its transcript is deleted.
CREATE TABLE session_projects (
    project TEXT NOT NULL,
    agent TEXT NOT NULL,
    sdk_uuid TEXT NOT NULL,
    PRIMARY KEY (project, agent, sdk_uuid)
) WITHOUT ROWID;
