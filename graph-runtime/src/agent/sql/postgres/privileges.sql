-- What the session could use to get past a read-only transaction. A query can switch to any role that the
-- session's user is a member of, so all of those count.
WITH reachable AS (SELECT * FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER'))
SELECT 1, 'superuser rights' FROM reachable WHERE rolsuper
UNION
SELECT 2, 'replication rights' FROM reachable WHERE rolreplication
UNION
SELECT 3, 'the role ' || rolname FROM reachable
WHERE rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend')
UNION
SELECT 4, 'the function ' || proname FROM pg_catalog.pg_proc AS function, reachable
WHERE proname IN (
    'pg_read_file', 'pg_read_binary_file', 'pg_stat_file', 'pg_ls_dir', 'lo_import', 'lo_export',
    'pg_reload_conf', 'pg_promote', 'dblink', 'dblink_exec', 'dblink_connect', 'dblink_connect_u'
)
AND pg_catalog.has_function_privilege(reachable.oid, function.oid, 'EXECUTE')
AND pg_catalog.has_schema_privilege(reachable.oid, pronamespace, 'USAGE')
ORDER BY 1, 2
LIMIT 1
