-- Any change to this file rebuilds the index.

-- One row for each chat, and for each of its subagents that has a file.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    sdk_uuid TEXT NOT NULL,
    subagent TEXT NOT NULL,
    session_id TEXT,
    -- As the file system spells them, which need not be UTF-8.
    folder BLOB NOT NULL,
    name BLOB NOT NULL,
    -- Both are empty unless the file holds many conversations.
    key TEXT NOT NULL,
    revision TEXT NOT NULL,
    origin INTEGER NOT NULL,
    -- The file when it was last read. The size is -1 while there is more to read.
    inode INTEGER NOT NULL,
    size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    -- An excluded file has a row, so that it is not read at each start, and nothing of its content.
    excluded INTEGER NOT NULL,
    state BLOB,
    facts BLOB,
    -- It is a chat's own file, and holds a message.
    listed INTEGER NOT NULL,
    -- Where the session is now. A subagent has the project of its chat.
    project TEXT,
    updated_at REAL NOT NULL,
    title TEXT,
    listed_title TEXT,
    tool_calls INTEGER NOT NULL,
    unknown_records INTEGER NOT NULL DEFAULT 0,
    input_tokens INTEGER,
    output_tokens INTEGER,
    inline_input_tokens INTEGER NOT NULL DEFAULT 0,
    inline_output_tokens INTEGER NOT NULL DEFAULT 0,
    UNIQUE (agent, sdk_uuid, subagent)
);
CREATE INDEX files_by_path ON files (folder, name, key);
CREATE INDEX containers ON files (agent, folder, name) WHERE key != '';
CREATE INDEX chats_by_time ON files (updated_at) WHERE listed;
CREATE INDEX chats_by_project ON files (project, updated_at) WHERE listed;
CREATE INDEX chats_by_agent ON files (agent, updated_at) WHERE listed;

-- How many chats are listed, so that a list need not count them. '' stands for no project.
CREATE TABLE tallies (
    agent TEXT NOT NULL,
    project TEXT NOT NULL,
    chats INTEGER NOT NULL,
    PRIMARY KEY (project, agent)
) WITHOUT ROWID;
CREATE TRIGGER tally_insert AFTER INSERT ON files BEGIN
    INSERT INTO tallies VALUES (new.agent, coalesce(new.project, ''), new.listed)
    ON CONFLICT DO UPDATE SET chats = chats + new.listed;
END;
CREATE TRIGGER tally_delete AFTER DELETE ON files BEGIN
    UPDATE tallies SET chats = chats - old.listed
    WHERE agent = old.agent AND project = coalesce(old.project, '');
END;
CREATE TRIGGER tally_update AFTER UPDATE OF listed, project ON files
WHEN old.listed != new.listed OR old.project IS NOT new.project BEGIN
    UPDATE tallies SET chats = chats - old.listed
    WHERE agent = old.agent AND project = coalesce(old.project, '');
    INSERT INTO tallies VALUES (new.agent, coalesce(new.project, ''), new.listed)
    ON CONFLICT DO UPDATE SET chats = chats + new.listed;
END;

-- Runs of passages, in Zstandard. A row never changes, and its id is never used again.
CREATE TABLE bundles (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL,
    -- A passage's id is this plus its place in its step. The ids rise with time.
    first INTEGER NOT NULL,
    -- A value of `bundles.Content`.
    content INTEGER NOT NULL,
    chars INTEGER NOT NULL,
    passages BLOB NOT NULL
);
CREATE INDEX bundles_by_file ON bundles (file, content);
CREATE INDEX bundles_by_time ON bundles (first);

-- The number of the word index's last commit. NULL has its files deleted, and it is built again.
CREATE TABLE word_index (last_commit INTEGER);
INSERT INTO word_index VALUES (NULL);

-- The bundles that the word index has yet to take, and those that it has yet to drop.
CREATE TABLE queued_bundles (
    bundle INTEGER PRIMARY KEY,
    file INTEGER NOT NULL,
    output INTEGER NOT NULL,
    first INTEGER NOT NULL,
    chars INTEGER NOT NULL
);
CREATE INDEX queue_in_order ON queued_bundles (output, first DESC);
CREATE INDEX queue_by_file ON queued_bundles (file, output);
CREATE TABLE removed_bundles (bundle INTEGER PRIMARY KEY);
CREATE TRIGGER bundle_insert AFTER INSERT ON bundles BEGIN
    INSERT INTO queued_bundles VALUES (new.id, new.file, new.content = 1, new.first, new.chars);
END;
CREATE TRIGGER bundle_delete AFTER DELETE ON bundles BEGIN
    DELETE FROM queued_bundles WHERE bundle = old.id;
    INSERT INTO removed_bundles VALUES (old.id);
END;

-- The queue's size, so that progress need not count it.
CREATE TABLE queue_totals (
    output INTEGER PRIMARY KEY,
    files INTEGER NOT NULL,
    chars INTEGER NOT NULL
);
INSERT INTO queue_totals VALUES (0, 0, 0), (1, 0, 0);
CREATE TRIGGER queue_insert AFTER INSERT ON queued_bundles BEGIN
    UPDATE queue_totals SET chars = chars + new.chars, files = files + NOT EXISTS (
        SELECT 1 FROM queued_bundles
        WHERE file = new.file AND output = new.output AND bundle != new.bundle
    ) WHERE output = new.output;
END;
CREATE TRIGGER queue_delete AFTER DELETE ON queued_bundles BEGIN
    UPDATE queue_totals SET chars = chars - old.chars, files = files - NOT EXISTS (
        SELECT 1 FROM queued_bundles WHERE file = old.file AND output = old.output
    ) WHERE output = old.output;
END;

CREATE TABLE replies (
    file INTEGER NOT NULL,
    reply INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    inline INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    web_searches INTEGER NOT NULL,
    -- In epoch milliseconds, or 0 if it is not known.
    at INTEGER NOT NULL,
    model INTEGER NOT NULL,
    PRIMARY KEY (file, reply)
) WITHOUT ROWID;

-- What served replies. The id is a hash of the rest, in which '' stands for unknown.
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    provider TEXT NOT NULL,
    service_tier TEXT NOT NULL
);

CREATE TABLE rounds (
    seq INTEGER PRIMARY KEY,
    file INTEGER NOT NULL,
    round BLOB NOT NULL
);
CREATE INDEX rounds_by_file ON rounds (file);

-- Sessions of which passages were removed. Their words may still lie in the word index's files.
CREATE TABLE leftovers (session INTEGER PRIMARY KEY);
