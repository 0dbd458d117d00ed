-- Format 2 adds the goals of a conversation. Their records hold fields that format 1's readers would drop,
-- and their loops have no due_at, so the cap needs an index of its own.

CREATE INDEX goals_waking ON goals (project, node) WHERE is_waking AND NOT archived;
