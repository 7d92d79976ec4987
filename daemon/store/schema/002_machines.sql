-- The machines that were added. `ssh` is JSON that says how each is reached.
CREATE TABLE machines (
    name TEXT PRIMARY KEY,
    ssh TEXT NOT NULL
);

-- Actions that went to another machine and have had no reply.
CREATE TABLE sent_actions (
    key TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    sent_at REAL NOT NULL
) WITHOUT ROWID;

-- Actions that came with a key. `status` is null from an action's start until its end.
CREATE TABLE done_actions (
    key TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    at REAL NOT NULL,
    status INTEGER,
    reply BLOB
);
