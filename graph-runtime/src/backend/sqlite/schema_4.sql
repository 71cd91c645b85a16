-- The columns and the table that Postgres has had since version 2, where they are explained.
ALTER TABLE graph_runs ADD COLUMN shift bigint NOT NULL DEFAULT 0;
ALTER TABLE graph_runs ADD COLUMN is_cancelled bigint NOT NULL DEFAULT 0;
ALTER TABLE graph_runs ADD COLUMN watched bigint NOT NULL DEFAULT 0;
ALTER TABLE graph_runs ADD COLUMN last_frame bigint NOT NULL DEFAULT 0;
ALTER TABLE graph_runs ADD COLUMN take_backs BLOB;

CREATE TABLE graph_frames (
    run bigint NOT NULL REFERENCES graph_runs ON DELETE CASCADE,
    last_frame bigint NOT NULL,
    expires_at bigint NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (run, last_frame)
);
