CREATE TABLE t (id int PRIMARY KEY, s int DEFAULT 0);
ALTER TABLE t REPLICA IDENTITY;
--! start
--! same
BEGIN;
COPY t (id) FROM PROGRAM 'seq 1000';
UPDATE t SET s = id % 7;
SAVEPOINT undone; UPDATE t SET s = -1; DELETE FROM t WHERE id < 500; ROLLBACK TO undone;
UPDATE t SET s = s + 1 WHERE id % 2 = 0;
COMMIT;
--! same
--! copy SELECT count(), min(s) FROM t => 1000 0
