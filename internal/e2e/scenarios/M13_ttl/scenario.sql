CREATE TABLE t (id int PRIMARY KEY, at timestamptz, s int, amount int);
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t VALUES (1, '2020-05-05', 1, 10), (2, '1850-06-06', 1, 20), (3, now(), 1, 300), (4, NULL, 1, 0);
--! start
--! wait
--! wait
--! wait
--! copy SELECT id FROM t ORDER BY id => 3; 4
--! copy SELECT id FROM t__history ORDER BY id => 3; 4
UPDATE t SET amount = amount + 1;
--! wait
--! exit 0 resync --yes t => Reloaded
--! copy SELECT id, amount FROM t ORDER BY id => 3 301; 4 1
--! copy SELECT total FROM sums_1d WHERE bucket > '2000-01-01' ORDER BY bucket => 10; 301
