-- The id is the thread's key times 2^32, plus the step's number. With no index beside the table, a step dirties
-- one page, and a thread's steps lie together.
CREATE TABLE graph_steps (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
CREATE TRIGGER graph_threads_delete_steps AFTER DELETE ON graph_threads BEGIN
    DELETE FROM graph_steps WHERE id BETWEEN old.key << 32 AND (old.key << 32) + 4294967295;
END;

ALTER TABLE graph_items ADD COLUMN vectors BLOB;
CREATE TRIGGER graph_items_clear_vectors AFTER UPDATE OF dimensions ON graph_items
WHEN new.dimensions = 0 AND old.dimensions > 0 BEGIN
    UPDATE graph_items SET vectors = NULL WHERE rowid = new.rowid;
END;
