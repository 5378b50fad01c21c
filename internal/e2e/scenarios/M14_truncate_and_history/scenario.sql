CREATE TABLE t (id int PRIMARY KEY, s int NOT NULL, v text);
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t VALUES (1, 1, 'copied');
--! start
--! same
INSERT INTO t VALUES (2, 2, 'before'); TRUNCATE t; INSERT INTO t VALUES (3, 3, 'after'), (4, 4, 'after');
--! kill
--! start
--! same
UPDATE t SET s = 5 WHERE id = 3; UPDATE t SET id = 6 WHERE id = 3; DELETE FROM t WHERE id = 4;
--! same
--! kill
--! start
--! exit 0 resync --yes t => Reloaded
--! copy SELECT _cdc_op, id, s, v FROM t__history ORDER BY _cdc_version => SNAPSHOT 1 1 copied; INSERT 2 2 before; TRUNCATE 0 0 \N; INSERT 3 3 after; INSERT 4 4 after; UPDATE 3 5 after; DELETE 3 5 after; UPDATE 6 5 after; DELETE 4 4 after
--! loads 2
ALTER TABLE t ALTER v TYPE int USING length(v);
--! same
UPDATE t SET v = 9;
--! same
--! copy SELECT _cdc_op, v FROM t__history ORDER BY _cdc_version DESC LIMIT 2 => UPDATE 9; RELOAD \N
--! copy SELECT COLUMNS('^v__before') FROM t__history WHERE id = 1 => copied
