CREATE FUNCTION graph_now() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT floor(date_part('epoch', statement_timestamp()) * 1000)::bigint $$;

CREATE TABLE graph_steps (
    thread bigint NOT NULL REFERENCES graph_threads ON DELETE CASCADE,
    number bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (thread, number)
);

-- Proof that a write landed, for a client that lost its connection before the answer.
CREATE TABLE graph_receipts (token bytea PRIMARY KEY, written_at bigint NOT NULL DEFAULT graph_now());
