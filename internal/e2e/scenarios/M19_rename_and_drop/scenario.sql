CREATE TABLE t (id int PRIMARY KEY, s int);
CREATE TABLE other (id int PRIMARY KEY);
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t VALUES (1, 1);
--! start
--! same
ALTER TABLE t RENAME TO elsewhere; INSERT INTO other VALUES (1);
--! wait 1 renamed or dropped
--! exit 1 status => public.t does not exist on the source
--! compare other other
--! copy SELECT * FROM t => 1 1
INSERT INTO elsewhere VALUES (2, 2); ALTER TABLE elsewhere RENAME TO t;
--! same
--! copy SELECT count() FROM t => 2
--! stop
INSERT INTO t VALUES (3, 3);
--! next
DROP TABLE t; INSERT INTO other VALUES (2);
--! start
--! wait 1 renamed or dropped
--! copy SELECT count() FROM t => 3
--! compare other other
