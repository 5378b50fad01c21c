CREATE TABLE t (id int PRIMARY KEY, s int, a int, z int);
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t SELECT i, i, i, i FROM generate_series(1, 5) i;
--! start
--! same
--! stop
UPDATE t SET a = 0 WHERE id = 1; ALTER TABLE t ADD b int DEFAULT 3; UPDATE t SET b = 4 WHERE id = 2;
--! next
ALTER TABLE t RENAME a TO c; DELETE FROM t WHERE id = 3;
--! next
ALTER TABLE t ALTER c TYPE bigint USING c * 100; INSERT INTO t VALUES (6, 6, 6, 6, 6);
--! start
--! same
--! stop
-- The stream shows nothing of this.
ALTER TABLE t DROP b; ALTER TABLE t ADD b int; UPDATE t SET b = 1 WHERE id = 1;
--! start
--! same
--! stop
ALTER TABLE t ADD n int; UPDATE t SET n = 1; ALTER TABLE t DROP n; ALTER TABLE t ADD n int;
--! start
--! same
--! stop
ALTER TABLE t ADD filled int; INSERT INTO t (id) VALUES (7); UPDATE t SET filled = id; ALTER TABLE t ALTER filled SET NOT NULL;
--! start
--! same
--! loads 4
--! stop
-- The NULL alters the copy while the rewrite still waits its turn.
ALTER TABLE t ALTER filled DROP NOT NULL; UPDATE t SET filled = NULL WHERE id = 1;
--! next
ALTER TABLE t ALTER c TYPE bigint USING c + 1;
--! start
--! same
