CREATE TRIGGER graph_threads_delete_runs AFTER DELETE ON graph_threads WHEN old.has_content = 1 BEGIN
    DELETE FROM graph_runs WHERE thread = old.id AND status NOT IN ('pending', 'running');
END;
