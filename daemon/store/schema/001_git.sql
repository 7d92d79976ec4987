-- Each session's last edit of each file. A finished session's transcript is no longer followed,
-- and may be deleted, but its uncommitted work and its place in the graph remain.
CREATE TABLE edits (
    session_id TEXT NOT NULL,
    worktree TEXT NOT NULL,
    path TEXT NOT NULL,
    project TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (session_id, worktree, path)
) WITHOUT ROWID;
CREATE INDEX edits_by_project ON edits (project, at);

-- Which session made a commit. Git knows only the person.
CREATE TABLE committers (
    project TEXT NOT NULL,
    sha TEXT NOT NULL,
    session_id TEXT NOT NULL,
    PRIMARY KEY (project, sha)
) WITHOUT ROWID;
