CREATE TABLE t (id int PRIMARY KEY, cvv text);
CREATE TABLE other (id int PRIMARY KEY, cvv text);
INSERT INTO t VALUES (1, '123');
--! start
--! wait
ALTER TABLE t RENAME cvv TO code;
--! wait
--! stop
INSERT INTO t SELECT i, '456' FROM generate_series(2, 5000) i;
--! next
ALTER TABLE t RENAME TO renamed; UPDATE renamed SET id = 0 WHERE id = 1;
--! start
DELETE FROM renamed WHERE id = 2;
--! wait
DELETE FROM renamed WHERE id = 3;
--! wait
--! compare renamed renamed code
