CREATE EXTENSION IF NOT EXISTS vector;
ALTER TABLE graph_items ADD COLUMN vectors vector[];
ALTER TABLE graph_items ALTER COLUMN vectors SET STORAGE EXTERNAL;

CREATE FUNCTION graph_clear_vectors() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    new.vectors = NULL;
    RETURN new;
END $$;
CREATE TRIGGER graph_items_clear_vectors BEFORE UPDATE ON graph_items
FOR EACH ROW WHEN (new.dimensions = 0) EXECUTE FUNCTION graph_clear_vectors();
