CREATE TABLE t (id int PRIMARY KEY, created_at timestamptz, s text);
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t VALUES (1, '2026-03-15', 'a'), (2, '2026-03-16', 'b');
--! start
--! same
UPDATE t SET created_at = '2026-07-01' WHERE id = 1;
--! same
UPDATE t SET created_at = '2026-03-15' WHERE id = 1;
--! same
UPDATE t SET s = NULL; UPDATE t SET created_at = NULL WHERE id = 2;
--! same
UPDATE t SET created_at = 'infinity' WHERE id = 1; UPDATE t SET created_at = '0001-01-01', s = '' WHERE id = 2;
--! same
UPDATE t SET created_at = '2026-03-15'; UPDATE t SET created_at = '2020-01-01'; UPDATE t SET created_at = '2026-03-15';
--! same
--! copy SELECT count() FROM t => 2
--! loads 1
