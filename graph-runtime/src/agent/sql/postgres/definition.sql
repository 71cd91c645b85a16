SELECT format(
    E'CREATE %s %s (\n  %s\n)',
    CASE WHEN relkind IN ('v', 'm') THEN 'VIEW' ELSE 'TABLE' END,
    class.oid::regclass,
    array_to_string(
        ARRAY(
            SELECT concat_ws(
                ' ',
                quote_ident(attname),
                format_type(atttypid, atttypmod),
                CASE WHEN attnotnull THEN 'NOT NULL' END,
                '/* ' || col_description(attrelid, attnum) || ' */'
            )
            FROM pg_attribute
            WHERE attrelid = class.oid AND attnum > 0 AND NOT attisdropped
              AND has_column_privilege(attrelid, attnum, 'SELECT')
            ORDER BY attnum
        ) || ARRAY(
            SELECT pg_get_constraintdef(oid) FROM pg_constraint
            WHERE conrelid = class.oid AND contype IN ('p', 'f', 'u', 'c')
            ORDER BY contype DESC, conname
        ),
        E',\n  '
    )
)
FROM pg_class AS class
