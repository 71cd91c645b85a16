-- A foreign key costs each insert a lookup and a lock, and these rows are only ever written under their thread's lock.
ALTER TABLE graph_steps DROP CONSTRAINT graph_steps_thread_fkey;
ALTER TABLE graph_notes DROP CONSTRAINT graph_notes_thread_fkey;
ALTER TABLE graph_tags DROP CONSTRAINT graph_tags_thread_fkey;

CREATE FUNCTION graph_delete_records() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM graph_steps WHERE thread = old.key;
    DELETE FROM graph_notes WHERE thread = old.key;
    DELETE FROM graph_tags WHERE thread = old.key;
    RETURN NULL;
END $$;

CREATE TRIGGER graph_threads_delete_records AFTER DELETE ON graph_threads
FOR EACH ROW EXECUTE FUNCTION graph_delete_records();

-- The default compression takes longer than writing the bytes that it saves. Not every build has another.
DO $$ BEGIN
    EXECUTE 'ALTER TABLE graph_steps ALTER COLUMN bytes SET COMPRESSION lz4';
    EXECUTE 'ALTER TABLE graph_notes ALTER COLUMN bytes SET COMPRESSION lz4';
    EXECUTE 'ALTER TABLE graph_runs ALTER COLUMN work SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN NULL;
END $$;

-- The places, in a shared commit, of the releases that it refused.
ALTER TABLE graph_receipts ADD COLUMN refused bigint[];

DROP FUNCTION graph_commit;

-- What one write answers. Each function says what its columns mean. The rows that follow a write, such as a commit's
-- steps, are applied to `key` unless that is null.
CREATE TYPE graph_answer AS (key bigint, code bigint, n1 bigint, n2 bigint, n3 bigint, t1 text, t2 text, b1 bytea);

-- Postgres sets up each of a statement's expressions and subqueries every time that it runs it. So the statements below that
-- every run needs are kept small, and rare cases have statements of their own.

-- Code 0 if the thread exists already. Otherwise 1, with its times and its live claim's owner. A new row is `claimant`'s.
CREATE FUNCTION graph_create_thread(now bigint, thread_id text, write_token bytea, labels text, claimant bytea, lease bigint)
RETURNS graph_answer LANGUAGE plpgsql AS $$
DECLARE
    answer graph_answer;
    new_key bigint;
BEGIN
    LOOP
        INSERT INTO graph_threads (id, label_token, metadata, status, has_content, owner, expires_at, created_at, updated_at)
        VALUES (thread_id, write_token, labels, 'done', 1, claimant, now + lease, now, now)
        ON CONFLICT (id) DO NOTHING RETURNING key INTO new_key;
        IF FOUND THEN
            RETURN (new_key, 1::bigint, now, now, NULL::bigint, NULL::text, NULL::text, claimant)::graph_answer;
        END IF;
        UPDATE graph_threads SET label_token = write_token, metadata = labels, status = 'done', has_content = 1, updated_at = now
        WHERE id = thread_id AND has_content = 0 RETURNING key INTO new_key;
        SELECT new_key, (label_token IS NOT DISTINCT FROM write_token)::int, created_at, updated_at, NULL, NULL, NULL,
               CASE WHEN expires_at > now OR owner = claimant THEN owner END
        INTO answer FROM graph_threads WHERE id = thread_id AND has_content = 1;
        -- Otherwise it was deleted meanwhile.
        IF FOUND THEN
            RETURN answer;
        END IF;
    END LOOP;
END $$;

-- Code 0 for a claim that is granted, with the thread's times, last step, status and metadata. 1 for one whose head has
-- to be read apart, since a large answer could keep locks held for as long as its client does not read. 2 with the owner
-- that is in the way, and 3 if there is no thread.
CREATE FUNCTION graph_claim(now bigint, thread_id text, claimant bytea, lease bigint, creates bigint)
RETURNS graph_answer LANGUAGE plpgsql AS $$
DECLARE
    entry graph_threads;
    answer graph_answer;
BEGIN
    LOOP
        UPDATE graph_threads SET owner = claimant, expires_at = now + lease, cancel_requested = 0, last_serial = 0
        WHERE id = thread_id AND has_content + creates > 0
          AND (owner IS NULL OR (owner <> claimant AND expires_at <= now))
        RETURNING * INTO entry;
        EXIT WHEN FOUND;
        SELECT * INTO entry FROM graph_threads WHERE id = thread_id;
        EXIT WHEN entry.owner = claimant;
        IF entry.owner IS NOT NULL AND entry.expires_at > now THEN
            answer.code := 2;
            answer.b1 := entry.owner;
            RETURN answer;
        ELSIF creates = 0 AND coalesce(entry.has_content, 0) = 0 THEN
            answer.code := 3;
            RETURN answer;
        ELSIF NOT FOUND THEN
            INSERT INTO graph_threads (id, owner, expires_at, created_at, updated_at)
            VALUES (thread_id, claimant, now + lease, now, now)
            ON CONFLICT (id) DO NOTHING RETURNING * INTO entry;
            EXIT WHEN FOUND;
        END IF;
    END LOOP;

    SELECT number, bytes INTO answer.n3, answer.b1 FROM graph_steps WHERE thread = entry.key ORDER BY number DESC LIMIT 1;
    IF coalesce(length(answer.b1), 0) + octet_length(entry.metadata) > 8192
        OR EXISTS (SELECT FROM graph_notes WHERE thread = entry.key)
    THEN
        RETURN (NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL)::graph_answer;
    END IF;
    RETURN (NULL, 0, entry.created_at, entry.updated_at, answer.n3, entry.status, entry.metadata, answer.b1)::graph_answer;
END $$;

-- Code 0 to the owner, 1 to an owner that is asked to stop, 2 to anyone else, and 3 to an overtaken commit.
CREATE FUNCTION graph_commit(
    now bigint, thread_id text, writer bytea, serial bigint, adds_content bigint, touches bigint, releases bigint, new_status text
) RETURNS graph_answer LANGUAGE plpgsql AS $$
DECLARE
    answer graph_answer;
BEGIN
    -- With a plain `=`, the planner might read all of the index of unsettled threads.
    UPDATE graph_threads SET
        last_serial = serial,
        status = coalesce(new_status, status),
        has_content = greatest(has_content, adds_content),
        updated_at = CASE WHEN touches = 1 OR new_status <> status THEN now ELSE updated_at END,
        owner = CASE WHEN releases = 0 THEN owner END
    WHERE id = thread_id AND owner IS NOT DISTINCT FROM writer AND last_serial <= serial
    RETURNING key, cancel_requested, has_content INTO answer;
    IF NOT FOUND THEN
        answer.code := 2 + count(*) FROM graph_threads WHERE id = thread_id AND owner IS NOT DISTINCT FROM writer;
    ELSIF releases = 1 AND answer.n1 = 0 THEN
        DELETE FROM graph_threads WHERE key = answer.key;
        answer.key := NULL;
    END IF;
    RETURN answer;
END $$;

-- Code 0 for a run that is stored as pending, and 1 for one whose first attempt has begun, each with its key, its time and
-- the run before it. 2 if the id is taken, and 3 if the thread is busy. `hold` is null unless the run may begin.
CREATE FUNCTION graph_admit(
    now bigint, thread_id text, is_new boolean, write_token bytea, queues bigint, hold bigint, modes bigint, temporary bigint,
    run_id text, info bytea, spec bytea
) RETURNS graph_answer LANGUAGE plpgsql AS $$
DECLARE
    answer graph_answer;
    behind bigint;
    begins bigint;
    last_step bigint;
BEGIN
    -- As an expression, this takes no plan.
    answer.t1 := pg_advisory_xact_lock(hashtextextended(thread_id, 7454127460279084151));
    SELECT key INTO behind FROM graph_runs WHERE thread = thread_id AND status IN ('pending', 'running');
    IF FOUND THEN
        SELECT max(key + 0) INTO behind FROM graph_runs WHERE thread = thread_id AND status IN ('pending', 'running');
    END IF;
    IF NOT is_new THEN
        SELECT number INTO last_step FROM graph_steps WHERE thread = (SELECT key FROM graph_threads WHERE id = thread_id)
        ORDER BY number DESC LIMIT 1;
    END IF;
    begins := (behind IS NULL AND hold IS NOT NULL)::int;
    IF behind IS NULL OR queues = 1 THEN
        -- `attempts` marks a run that began here, for a repeat of this write.
        INSERT INTO graph_runs (thread, id, token, about, work, watched, is_temporary, created_at, updated_at,
                                status, attempts, shift, losses, held_until, stuck_at)
        VALUES (thread_id, run_id, write_token, info, spec, modes, temporary, now, now,
                CASE begins WHEN 1 THEN 'running' ELSE 'pending' END, begins, begins, begins,
                coalesce(begins * (now + hold), 0), coalesce(last_step, 0))
        ON CONFLICT (thread, id) DO NOTHING
        RETURNING NULL, begins, key, created_at, behind INTO answer;
        IF FOUND THEN
            RETURN answer;
        END IF;
    END IF;
    SELECT NULL, CASE WHEN token = write_token THEN attempts ELSE 2 END, key, created_at INTO answer
    FROM graph_runs WHERE thread = thread_id AND id = run_id;
    answer.code := coalesce(answer.code, 3);
    RETURN answer;
END $$;

-- Applies writes of any number of callers in one transaction, and answers each. Functions keep their plans, also behind
-- a transaction pooler. Those must not rest on the size that a table had when they were made.
--
-- Each row is a write, or belongs to the write before it. `receipt` is set if any of them releases a thread, since the
-- thread's row will then not show whether it landed. `patience` limits the wait for a lock.
CREATE FUNCTION graph_write(
    receipt bytea, is_durable bigint, patience text,
    kinds text[], threads text[], tokens bytea[], n1s bigint[], n2s bigint[], n3s bigint[], n4s bigint[],
    t1s text[], b1s bytea[], b2s bytea[]
) RETURNS SETOF graph_answer LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    now bigint := graph_now();
    w record;
    answer graph_answer;
    ignored text;
    is_repeat boolean := false;
    refusals bigint[];
BEGIN
    -- At a stricter level, a write would not see what a lock's last holder wrote.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE invalid_transaction_state;
    END IF;
    IF is_durable = 0 THEN
        ignored := set_config('synchronous_commit', 'off', true);
    END IF;
    IF receipt IS NOT NULL THEN
        INSERT INTO graph_receipts (token, written_at) VALUES (receipt, now) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            is_repeat := true;
            SELECT refused INTO refusals FROM graph_receipts WHERE token = receipt;
        END IF;
    END IF;
    IF patience IS NOT NULL THEN
        ignored := set_config('lock_timeout', patience, true);
    END IF;

    FOR w IN SELECT * FROM unnest(kinds, threads, tokens, n1s, n2s, n3s, n4s, t1s, b1s, b2s)
        WITH ORDINALITY AS w (kind, thread, token, n1, n2, n3, n4, t1, b1, b2, place)
    LOOP
        -- Only a write has a thread.
        IF w.thread IS NULL THEN
            CONTINUE WHEN answer.key IS NULL;
            CASE w.kind
            WHEN 'step' THEN
                INSERT INTO graph_steps VALUES (answer.key, w.n1, w.b1) ON CONFLICT DO NOTHING;
                CONTINUE WHEN FOUND;
                UPDATE graph_steps SET bytes = w.b1 WHERE thread = answer.key AND number = w.n1;
            WHEN 'tag' THEN
                INSERT INTO graph_tags VALUES (answer.key, w.n1);
            WHEN 'note' THEN
                INSERT INTO graph_notes VALUES (answer.key, w.n1, w.b1) ON CONFLICT DO NOTHING;
                CONTINUE WHEN FOUND;
                UPDATE graph_notes SET bytes = w.b1 WHERE thread = answer.key AND number = w.n1;
            WHEN 'drop notes' THEN
                DELETE FROM graph_notes WHERE thread = answer.key AND number < w.n1;
            WHEN 'drop steps' THEN
                DELETE FROM graph_steps WHERE thread = answer.key AND number < w.n1;
            WHEN 'frames' THEN
                DELETE FROM graph_frames WHERE run = answer.key AND last_frame <= w.n3;
                INSERT INTO graph_frames VALUES (answer.key, w.n1, now + w.n2, w.b1) ON CONFLICT DO NOTHING;
            END CASE;
            CONTINUE;
        END IF;

        CASE w.kind
        WHEN 'commit' THEN
            answer := graph_commit(now, w.thread, w.token, w.n1, w.n2, w.n3, w.n4, w.t1);
            IF w.n4 = 1 AND answer.code >= 2 THEN
                IF NOT is_repeat THEN
                    UPDATE graph_receipts SET refused = refused || w.place WHERE token = receipt;
                ELSIF array_position(refusals, w.place) IS NULL THEN
                    answer.code := 0;
                END IF;
            END IF;
        WHEN 'claim' THEN
            answer := graph_claim(now, w.thread, w.token, w.n1, w.n2);
        WHEN 'admit' THEN
            answer := graph_admit(now, w.thread, false, w.token, w.n1, w.n2, w.n3, w.n4, w.t1, w.b1, w.b2);
        WHEN 'admit if created' THEN
            answer := CASE answer.code WHEN 1 THEN
                graph_admit(now, w.thread, answer.key IS NOT NULL, w.token, w.n1, w.n2, w.n3, w.n4, w.t1, w.b1, w.b2) END;
        WHEN 'claim if begun' THEN
            answer := CASE answer.code WHEN 1 THEN graph_claim(now, w.thread, w.token, w.n1, w.n2) END;
        WHEN 'end' THEN
            UPDATE graph_runs SET status = w.t1, outcome = w.b1, work = NULL, take_backs = NULL, updated_at = now
            WHERE key = w.n1 AND work IS NOT NULL;
            answer := (NULL, FOUND::int, NULL, NULL, NULL, NULL, NULL, NULL)::graph_answer;
        WHEN 'create' THEN
            answer := graph_create_thread(now, w.thread, w.token, w.t1, w.b1, w.n1);
        WHEN 'publish' THEN
            UPDATE graph_runs SET last_frame = greatest(last_frame, w.n3), take_backs = coalesce(w.b1, take_backs)
            WHERE key = w.n1 AND shift = w.n2 AND work IS NOT NULL RETURNING key INTO answer;
        END CASE;
        RETURN NEXT answer;
    END LOOP;
END $$;

-- These two reads would take longer to plan than to run.
CREATE FUNCTION graph_head(thread_id text) RETURNS TABLE (
    kind int, id text, status text, metadata text, created_at bigint, updated_at bigint, has_content bigint, owner bytea,
    lease_left bigint, number bigint, bytes bytea
) LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    thread_key bigint;
BEGIN
    SELECT t.key, 0, t.id, t.status, t.metadata, t.created_at, t.updated_at, t.has_content, t.owner, t.expires_at - graph_now()
    INTO thread_key, kind, id, status, metadata, created_at, updated_at, has_content, owner, lease_left
    FROM graph_threads t WHERE t.id = thread_id;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    RETURN NEXT;
    metadata := NULL;
    kind := 1;
    FOR number, bytes IN SELECT s.number, s.bytes FROM graph_steps s WHERE s.thread = thread_key ORDER BY s.number DESC LIMIT 1 LOOP
        RETURN NEXT;
    END LOOP;
    kind := 2;
    FOR number, bytes IN SELECT n.number, n.bytes FROM graph_notes n WHERE n.thread = thread_key LOOP
        RETURN NEXT;
    END LOOP;
END $$;

CREATE FUNCTION graph_steps_between(thread_id text, first bigint, last bigint) RETURNS TABLE (number bigint, bytes bytea)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT s.number, s.bytes FROM graph_steps s
    WHERE s.thread = (SELECT key FROM graph_threads WHERE id = thread_id) AND s.number BETWEEN first AND last
    ORDER BY s.number;
END $$;
