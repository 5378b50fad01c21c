CREATE TABLE t (id text PRIMARY KEY, s int);
ALTER TABLE t REPLICA IDENTITY;
ALTER TABLE t ALTER id SET STORAGE EXTERNAL;
INSERT INTO t VALUES (repeat('k', 2500), 0);
--! start
--! same
UPDATE t SET s = 1;
--! same
DELETE FROM t;
--! same
--! loads 1
