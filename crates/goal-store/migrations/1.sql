-- Times are milliseconds since 1970. Long columns come last, so that reading the others skips them.

CREATE TABLE goals (
    key         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    project     TEXT NOT NULL,
    node        TEXT NOT NULL,
    archived    INTEGER NOT NULL DEFAULT 0,
    -- NULL while the goal is unfinished.
    finished_at INTEGER,
    -- When its node must next take hold of it. NULL for a goal that no node runs.
    due_at      INTEGER,
    -- Whether it counts toward its node's cap.
    is_waking   INTEGER NOT NULL,
    revision    INTEGER NOT NULL,
    entries     INTEGER NOT NULL,
    shown       TEXT NOT NULL,
    extra       TEXT NOT NULL,
    state       TEXT NOT NULL
) STRICT;

CREATE INDEX goals_by_node ON goals (project, node, archived, finished_at);
CREATE INDEX goals_by_due ON goals (project, node, due_at) WHERE due_at IS NOT NULL AND NOT archived;

CREATE TABLE history (
    goal    INTEGER NOT NULL REFERENCES goals,
    number  INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    label   TEXT NOT NULL,
    -- NULL for an entry that another program wrote, which is shown as it was.
    summary TEXT,
    what    TEXT NOT NULL,
    PRIMARY KEY (goal, number)
) STRICT, WITHOUT ROWID;

-- A goal's text, schedule and status from each revision that changed one, to merge edits of goals.json.
CREATE TABLE versions (
    goal     INTEGER NOT NULL REFERENCES goals,
    revision INTEGER NOT NULL,
    shown    TEXT NOT NULL,
    PRIMARY KEY (goal, revision)
) STRICT, WITHOUT ROWID;

-- What is known of projects and nodes.
CREATE TABLE facts (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;
