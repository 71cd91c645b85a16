CREATE TABLE graph_schema (version bigint NOT NULL);
INSERT INTO graph_schema VALUES (0);

CREATE TABLE graph_threads (
    key {counter},
    id text NOT NULL UNIQUE,
    status text NOT NULL DEFAULT 'running',
    has_content bigint NOT NULL DEFAULT 0,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    owner {bytes},
    expires_at bigint NOT NULL,
    cancel_requested bigint NOT NULL DEFAULT 0,
    last_serial bigint NOT NULL DEFAULT 0,
    metadata text NOT NULL DEFAULT '{}'
);
-- Most threads are done, and listings look for the few that are not.
CREATE INDEX graph_threads_unsettled ON graph_threads (key) WHERE status <> 'done' OR owner IS NOT NULL;

CREATE TABLE graph_notes (
    thread bigint NOT NULL REFERENCES graph_threads ON DELETE CASCADE,
    number bigint NOT NULL,
    bytes {bytes} NOT NULL,
    PRIMARY KEY (thread, number)
);

-- A hash of each entry of a thread's metadata.
CREATE TABLE graph_tags (
    thread bigint NOT NULL REFERENCES graph_threads ON DELETE CASCADE,
    tag bigint NOT NULL,
    PRIMARY KEY (thread, tag)
);
CREATE UNIQUE INDEX graph_tags_by_tag ON graph_tags (tag, thread);

CREATE TABLE graph_items (
    namespace {bytes} NOT NULL,
    key {bytes} NOT NULL,
    version {bytes} NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    expires_at bigint,
    dimensions bigint NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (namespace, key)
);
CREATE INDEX graph_items_by_expiry ON graph_items (expires_at) WHERE expires_at IS NOT NULL;

