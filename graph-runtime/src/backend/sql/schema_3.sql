-- Tells whose vectors an item has, and of which fields. It is null for an item that has none, or is older than this.
ALTER TABLE graph_items ADD COLUMN origin text;
