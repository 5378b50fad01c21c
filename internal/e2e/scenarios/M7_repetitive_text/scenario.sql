CREATE TABLE t (id int PRIMARY KEY, s text, kind text NOT NULL, rare text);
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t SELECT i, (ARRAY['', NULL, 'ab', 'aab', 'acb'])[1 + i % 5], (ARRAY['', 'x'])[1 + i % 2], md5(i::text) FROM generate_series(1, 500) i;
ANALYZE t;
--! start
--! same
--! copy SELECT toTypeName(s), toTypeName(kind), toTypeName(rare) FROM t LIMIT 1 => LowCardinality(Nullable(String)) LowCardinality(String) Nullable(String)
UPDATE t SET s = CASE WHEN s IS NULL THEN '' END WHERE id < 50;
-- More values in one block than a dictionary takes.
INSERT INTO t SELECT i, i, i % 300 FROM generate_series(1000, 70000) i;
--! same
