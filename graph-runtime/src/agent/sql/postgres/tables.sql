SELECT CASE WHEN pg_table_is_visible(class.oid) THEN relname::text ELSE nspname || '.' || relname END,
       class.oid::regclass,
       class.oid
FROM pg_class AS class JOIN pg_namespace AS namespace ON namespace.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
  AND has_schema_privilege(namespace.oid, 'USAGE') AND has_any_column_privilege(class.oid, 'SELECT')
