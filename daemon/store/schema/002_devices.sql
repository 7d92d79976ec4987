-- Paired devices. A device's token is kept only as its SHA-256.
CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    access TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    paired_at REAL NOT NULL,
    seen_at REAL NOT NULL
) WITHOUT ROWID;
