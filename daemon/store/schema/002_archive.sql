-- Has a row until someone who used the hub before it had an archive has been told of it.
CREATE TABLE archive_notice (
    due INTEGER PRIMARY KEY
);
INSERT INTO archive_notice SELECT 1 WHERE EXISTS (SELECT 1 FROM sessions);
