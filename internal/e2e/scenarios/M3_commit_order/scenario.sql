CREATE TABLE t (id int PRIMARY KEY, s text);
ALTER TABLE t REPLICA IDENTITY;
--! start
--! same
--! on A
BEGIN; INSERT INTO t VALUES (1, 'A');
--! on B
INSERT INTO t VALUES (2, 'B');
--! on A
UPDATE t SET s = 'A' WHERE id = 2; COMMIT;
--! same
--! copy SELECT s FROM t WHERE id = 2 => A
