CREATE TABLE t (id int PRIMARY KEY, s text, v int);
ALTER TABLE t REPLICA IDENTITY;
--! start
--! same
INSERT INTO t VALUES (1, 'a', 1); UPDATE t SET s = 'b', v = 2; DELETE FROM t; INSERT INTO t VALUES (1, 'c', 3);
INSERT INTO t VALUES (2, 'a', 1); DELETE FROM t WHERE id = 2;
--! same
DELETE FROM t; INSERT INTO t VALUES (1, 'a', 4); UPDATE t SET s = 'c';
--! same
--! copy SELECT * FROM t => 1 c 4
--! loads 1
