-- The end of the last window for which the user was told that an account is near its limit.
CREATE TABLE limit_warnings (
    agent TEXT NOT NULL,
    account TEXT NOT NULL,
    name TEXT NOT NULL,
    window_minutes INTEGER NOT NULL,
    resets_at REAL NOT NULL,
    PRIMARY KEY (agent, account, name, window_minutes)
) WITHOUT ROWID;
