-- The earlier entry that this one replaces, or empty.
ALTER TABLE ledger_entries ADD COLUMN supersedes TEXT NOT NULL DEFAULT '';
-- The section that the question's header gave, which no annotation changes. Null if not known.
ALTER TABLE ledger_entries ADD COLUMN topic TEXT;
-- A copy of the round's `sdk_uuid`, so that one index finds a session's answers to a question.
ALTER TABLE ledger_entries ADD COLUMN session TEXT NOT NULL DEFAULT '';

UPDATE ledger_entries
SET session = (SELECT sdk_uuid FROM ledger_rounds WHERE ledger_rounds.round = ledger_entries.round);

CREATE INDEX ledger_entries_by_question ON ledger_entries (session, question);
CREATE INDEX ledger_rounds_in_order ON ledger_rounds (agent, sdk_uuid, round);

CREATE TRIGGER ledger_entries_keep_what_they_supersede
BEFORE UPDATE OF supersedes ON ledger_entries
BEGIN
    SELECT RAISE(ABORT, 'only the section and the parent of an entry can change');
END;
