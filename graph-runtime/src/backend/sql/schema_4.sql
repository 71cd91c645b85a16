-- Until then, the run's last attempt counts as alive without a claim on its thread.
ALTER TABLE graph_runs ADD COLUMN held_until bigint NOT NULL DEFAULT 0;

-- Whether its thread is deleted after it.
ALTER TABLE graph_runs ADD COLUMN is_temporary bigint NOT NULL DEFAULT 0;
CREATE INDEX graph_runs_temporary ON graph_runs (key) WHERE is_temporary = 1;
