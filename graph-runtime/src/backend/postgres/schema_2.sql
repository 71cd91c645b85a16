CREATE FUNCTION graph_delete_runs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM graph_runs WHERE thread = old.id AND status NOT IN ('pending', 'running');
    RETURN NULL;
END $$;
CREATE TRIGGER graph_threads_delete_runs AFTER DELETE ON graph_threads
FOR EACH ROW WHEN (old.has_content = 1) EXECUTE FUNCTION graph_delete_runs();

DROP FUNCTION IF EXISTS graph_commit;
-- Answers 0 to the owner, 1 to an owner that is asked to stop, 2 to anyone else, and 3 to an overtaken commit.
CREATE FUNCTION graph_commit(
    thread_id text, writer bytea, serial bigint,
    drop_steps_before bigint, drop_notes_before bigint,
    new_status text, adds_content bigint, touches bigint, releases bigint,
    step_numbers bigint[], step_bytes bytea[], note_numbers bigint[], note_bytes bytea[]
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    entry record;
    entering record;
BEGIN
    SELECT key, last_serial, has_content, cancel_requested INTO entry
    FROM graph_threads WHERE id = thread_id AND owner = writer FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN 2;
    ELSIF serial < entry.last_serial THEN
        RETURN 3;
    ELSIF releases = 1 AND entry.has_content + adds_content = 0 THEN
        DELETE FROM graph_threads WHERE key = entry.key;
        RETURN entry.cancel_requested;
    END IF;

    IF drop_steps_before IS NOT NULL THEN
        DELETE FROM graph_steps WHERE thread = entry.key AND number < drop_steps_before;
    END IF;
    IF drop_notes_before IS NOT NULL THEN
        DELETE FROM graph_notes WHERE thread = entry.key AND number < drop_notes_before;
    END IF;
    FOR entering IN SELECT unnest(step_numbers) AS number, unnest(step_bytes) AS bytes LOOP
        INSERT INTO graph_steps VALUES (entry.key, entering.number, entering.bytes)
        ON CONFLICT (thread, number) DO UPDATE SET bytes = excluded.bytes;
    END LOOP;
    FOR entering IN SELECT unnest(note_numbers) AS number, unnest(note_bytes) AS bytes LOOP
        INSERT INTO graph_notes VALUES (entry.key, entering.number, entering.bytes)
        ON CONFLICT (thread, number) DO UPDATE SET bytes = excluded.bytes;
    END LOOP;

    UPDATE graph_threads SET
        last_serial = serial,
        status = coalesce(new_status, status),
        has_content = greatest(has_content, adds_content),
        updated_at = CASE WHEN touches = 1 OR new_status <> status THEN graph_now() ELSE updated_at END,
        owner = CASE WHEN releases = 0 THEN owner END
    WHERE key = entry.key;
    RETURN entry.cancel_requested;
END $$;

-- What Temporal's workers and their clients tell each other about a run.
ALTER TABLE graph_runs
    -- Counts the attempts that got to work. Only the latest may act for the run.
    ADD COLUMN shift bigint NOT NULL DEFAULT 0,
    ADD COLUMN is_cancelled bigint NOT NULL DEFAULT 0,
    -- The stream modes that anyone has asked for.
    ADD COLUMN watched bigint NOT NULL DEFAULT 0,
    ADD COLUMN is_resumable bigint NOT NULL DEFAULT 0,
    ADD COLUMN last_frame bigint NOT NULL DEFAULT 0,
    -- The frames that take back the tokens of tasks which may yet run again.
    ADD COLUMN take_backs bytea,
    -- When its workflow was last looked at.
    ADD COLUMN audited_at bigint;

-- Batches of streamed events, on their way from a worker to the servers. They need not outlast a crash.
CREATE UNLOGGED TABLE graph_frames (
    run bigint NOT NULL REFERENCES graph_runs ON DELETE CASCADE,
    last_frame bigint NOT NULL,
    expires_at bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (run, last_frame)
);
ALTER TABLE graph_frames ALTER COLUMN bytes SET STORAGE EXTERNAL;
