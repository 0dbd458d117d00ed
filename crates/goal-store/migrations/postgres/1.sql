-- Times are milliseconds since 1970, except a lease's, which is on the database's clock.
-- A site is one anet home. A team is a node that sites share, by its name.

CREATE TABLE anet_teams (
    name     text PRIMARY KEY,
    -- What a joining node starts from. It holds no token and no environment.
    settings text NOT NULL,
    salt     bigint NOT NULL,
    guards   text NOT NULL
);

CREATE TABLE anet_members (
    site    text NOT NULL,
    project text NOT NULL,
    node    text NOT NULL REFERENCES anet_teams,
    PRIMARY KEY (site, project, node)
);

-- A node that has joined no team is a team of its own, with a slash in its name, which no node's has.
-- In a condition, call this in a subquery, or a scan calls it for each row.
CREATE FUNCTION anet_team(text, text, text) RETURNS text LANGUAGE plpgsql STABLE AS $$ BEGIN
    RETURN coalesce(
        (SELECT node FROM anet_members WHERE site = $1 AND project = $2 AND node = $3), $1 || $2 || '/' || $3);
END $$;

CREATE TABLE anet_goals (
    key         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id          text COLLATE "C" NOT NULL UNIQUE,
    -- Where it began.
    site        text NOT NULL,
    project     text NOT NULL,
    node        text NOT NULL,
    team        text NOT NULL,
    -- Whether any member of the team may run it.
    portable    boolean NOT NULL,
    queue       text GENERATED ALWAYS AS (CASE WHEN portable THEN team ELSE site || project || '/' || node END) STORED,
    archived    boolean NOT NULL DEFAULT false,
    finished_at bigint,
    due_at      bigint,
    is_waking   boolean NOT NULL,
    revision    bigint NOT NULL,
    entries     bigint NOT NULL,
    -- Marks of its latest writes, by which a writer that lost its connection learns that it succeeded.
    writes      bigint[] NOT NULL,
    shown       text NOT NULL,
    extra       text NOT NULL,
    state       text NOT NULL
);

CREATE INDEX anet_goals_by_team ON anet_goals (team, archived, finished_at);
CREATE INDEX anet_goals_by_due ON anet_goals (queue, due_at, key) WHERE due_at IS NOT NULL AND NOT archived;

CREATE TABLE anet_history (
    goal    bigint NOT NULL REFERENCES anet_goals,
    number  bigint NOT NULL,
    at      bigint NOT NULL,
    label   text NOT NULL,
    summary text,
    what    text NOT NULL,
    PRIMARY KEY (goal, number)
);

CREATE TABLE anet_versions (
    goal     bigint NOT NULL REFERENCES anet_goals,
    revision bigint NOT NULL,
    shown    text NOT NULL,
    PRIMARY KEY (goal, revision)
);

CREATE TABLE anet_leases (
    key     text COLLATE "C" PRIMARY KEY,
    holder  text NOT NULL,
    -- Who is told when it ends.
    team    text NOT NULL,
    expires timestamptz NOT NULL
);
