-- Names the write that last set the metadata.
ALTER TABLE graph_threads ADD COLUMN label_token {bytes};

-- A run may come before its thread's row, so it names the thread by id.
CREATE TABLE graph_runs (
    key {counter},
    thread text NOT NULL,
    id text NOT NULL,
    status text NOT NULL DEFAULT 'pending',
    attempts bigint NOT NULL DEFAULT 0,
    -- The attempts that were lost while `stuck_at` was the thread's last step.
    losses bigint NOT NULL DEFAULT 0,
    stuck_at bigint NOT NULL DEFAULT 0,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    -- Names the call that admitted it.
    token {bytes} NOT NULL,
    about {bytes} NOT NULL,
    outcome {bytes},
    -- What to run, until it ends.
    work {bytes},
    UNIQUE (thread, id)
);
CREATE INDEX graph_runs_by_age ON graph_runs (thread, key);
CREATE INDEX graph_runs_unfinished ON graph_runs (thread, key) WHERE status IN ('pending', 'running');

