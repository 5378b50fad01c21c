CREATE TABLE t (id int PRIMARY KEY, s int);
CREATE TABLE pair (a text, b int, s int, PRIMARY KEY (b, a));
ALTER TABLE t REPLICA IDENTITY;
ALTER TABLE pair REPLICA IDENTITY;
INSERT INTO t SELECT i, i % 3 FROM generate_series(1, 50) i;
INSERT INTO pair SELECT 'k' || i % 5, i, i FROM generate_series(1, 50) i;
--! start
--! same
UPDATE t SET id = id + 1000;
UPDATE pair SET a = 'moved' WHERE b < 20;
UPDATE pair SET b = -b, s = 0 WHERE b < 10;
--! same
UPDATE t SET id = id - 1000, s = s + 1; UPDATE t SET id = id + 2000 WHERE id < 9;
--! same
--! loads 2
