CREATE TABLE goals (
    key         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    project     TEXT NOT NULL,
    node        TEXT NOT NULL,
    -- Milliseconds since 1970, or NULL while the goal is unfinished.
    finished_at INTEGER,
    revision    INTEGER NOT NULL,
    entries     INTEGER NOT NULL,
    state       TEXT NOT NULL
) STRICT;

CREATE INDEX goals_by_node ON goals (project, node, finished_at);

-- The short columns come first, so that reading them skips a long reply.
CREATE TABLE history (
    goal    INTEGER NOT NULL REFERENCES goals,
    number  INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    label   TEXT NOT NULL,
    summary TEXT NOT NULL,
    what    TEXT NOT NULL,
    PRIMARY KEY (goal, number)
) STRICT, WITHOUT ROWID;
