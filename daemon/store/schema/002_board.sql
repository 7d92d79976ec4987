-- Every id that a project's board has shown, so that none is given out again once its file is gone.
CREATE TABLE task_ids (
    project TEXT NOT NULL,
    task_id TEXT NOT NULL,
    PRIMARY KEY (project, task_id)
) WITHOUT ROWID;
