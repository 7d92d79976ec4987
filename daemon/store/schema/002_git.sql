-- Where each session began in each checkout that it worked in. `sha` is null before a repository's
-- first commit, and `branch` is the one that its work is to be merged into.
CREATE TABLE bases (
    session_id TEXT NOT NULL,
    worktree TEXT NOT NULL,
    sha TEXT,
    branch TEXT,
    started_at REAL NOT NULL,
    -- The newest commit in the changes that the user was last shown.
    shown_head TEXT,
    -- What the hub last merged. After a merge, git no longer knows where the branch began.
    merged_base TEXT,
    merged_head TEXT,
    PRIMARY KEY (session_id, worktree)
) WITHOUT ROWID;

-- The worktrees that the hub made, each with its own branch and what that was cut from.
CREATE TABLE worktree_bases (
    worktree TEXT PRIMARY KEY,
    own_branch TEXT NOT NULL,
    sha TEXT NOT NULL,
    branch TEXT
) WITHOUT ROWID;
