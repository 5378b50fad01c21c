CREATE TABLE t (id int, at timestamptz, s int, amount int, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
CREATE TABLE old PARTITION OF t FOR VALUES FROM (MINVALUE) TO ('2021-01-01');
CREATE TABLE recent PARTITION OF t DEFAULT;
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t VALUES (1, '2020-05-05', 1, 10), (2, '2020-06-06', 1, 20), (3, now(), 1, 300);
--! start
--! wait
--! wait
UPDATE t SET amount = amount + 1; DELETE FROM t WHERE id = 1;
--! wait
--! exit 0 status => 3 changes before
DROP TABLE old;
--! wait
--! loads 2
--! copy SELECT id, amount FROM t ORDER BY id => 1 10; 2 20; 3 301
--! copy SELECT total FROM sums_1d ORDER BY bucket => 10; 20; 301
TRUNCATE t;
--! wait
--! copy SELECT total FROM sums_1d ORDER BY bucket => 10; 20
