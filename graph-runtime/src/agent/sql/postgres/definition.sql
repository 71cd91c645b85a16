-- The statements that define a table, and then the types that its columns are made of.
WITH RECURSIVE class AS (
    SELECT *, oid::regclass AS name,
           CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'f' THEN 'FOREIGN TABLE'
                        ELSE 'TABLE' END AS kind
    FROM pg_class WHERE oid = {table}
),
readable AS (
    SELECT pg_attribute.* FROM pg_attribute JOIN class ON class.oid = attrelid
    WHERE attnum > 0 AND NOT attisdropped AND has_column_privilege(attrelid, attnum, 'SELECT')
),
used (oid) AS (
    SELECT atttypid FROM readable
    UNION
    SELECT part FROM used JOIN pg_type USING (oid), LATERAL (
        VALUES (typelem), (typbasetype)
        UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0
        UNION ALL SELECT rngsubtype FROM pg_range WHERE rngtypid = used.oid
    ) AS parts (part)
),
type AS (
    SELECT *, format_type(oid, NULL) AS name, CASE typtype WHEN 'd' THEN 'DOMAIN' ELSE 'TYPE' END AS kind
    FROM used JOIN pg_type USING (oid)
    WHERE typtype IN ('e', 'd', 'c', 'r') AND typnamespace <> 'pg_catalog'::regnamespace
),
statements (place, name, part, statement) AS (
    SELECT 1, '', 1, concat_ws(
        ' ',
        'CREATE', kind, name,
        E'(\n  ' || array_to_string(
            ARRAY(
                SELECT concat_ws(
                    ' ',
                    quote_ident(attname),
                    format_type(atttypid, atttypmod),
                    CASE WHEN attnotnull THEN 'NOT NULL' END,
                    (
                        SELECT format(
                            CASE attgenerated WHEN '' THEN 'DEFAULT %s' ELSE 'GENERATED ALWAYS AS (%s)' END,
                            pg_get_expr(adbin, adrelid, true)
                        )
                        FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum
                    ),
                    -- The comment's text must neither end it nor open another.
                    '/* ' || replace(replace(col_description(attrelid, attnum), '*/', '* /'), '/*', '/ *') || ' */'
                )
                FROM readable ORDER BY attnum
            ) || ARRAY(
                SELECT pg_get_constraintdef(oid) FROM pg_constraint AS own
                WHERE conrelid = class.oid AND contype IN ('p', 'f', 'u', 'c', 'x')
                  -- A key into a partitioned table has a copy for each partition.
                  AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = own.conparentid AND conrelid = class.oid)
                ORDER BY contype DESC, conname
            ),
            E',\n  '
        ) || E'\n)',
        (
            SELECT CASE WHEN relispartition THEN 'PARTITION OF ' || parents ELSE 'INHERITS (' || parents || ')' END
            FROM (
                SELECT string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno) AS parents
                FROM pg_inherits WHERE inhrelid = class.oid
            ) AS inherited
        ),
        pg_get_expr(relpartbound, oid),
        'PARTITION BY ' || pg_get_partkeydef(oid),
        E'AS\n' || rtrim(pg_get_viewdef(oid, true), ';')
    )
    FROM class
    UNION ALL
    SELECT 1, '', 2, format('COMMENT ON %s %s IS %L', kind, name, comment)
    FROM class, obj_description(oid, 'pg_class') AS comment WHERE comment IS NOT NULL
    UNION ALL
    SELECT 2, name, 1, format('CREATE %s %s AS %s', kind, name, CASE typtype
        WHEN 'e' THEN format('ENUM (%s)', (
            SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
            FROM pg_enum WHERE enumtypid = type.oid
        ))
        WHEN 'd' THEN concat_ws(
            ' ',
            format_type(typbasetype, typtypmod),
            CASE WHEN typnotnull THEN 'NOT NULL' END,
            'DEFAULT ' || typdefault,
            (
                SELECT string_agg(pg_get_constraintdef(oid), ' ' ORDER BY conname)
                FROM pg_constraint WHERE contypid = type.oid AND contype = 'c'
            )
        )
        WHEN 'c' THEN format('(%s)', (
            SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped
        ))
        WHEN 'r' THEN (SELECT format('RANGE (subtype = %s)', rngsubtype::regtype) FROM pg_range WHERE rngtypid = type.oid)
    END)
    FROM type
    UNION ALL
    SELECT 2, name, 2, format('COMMENT ON %s %s IS %L', kind, name, comment)
    FROM type, obj_description(oid, 'pg_type') AS comment WHERE comment IS NOT NULL
)
SELECT statement FROM statements ORDER BY place, name, part
