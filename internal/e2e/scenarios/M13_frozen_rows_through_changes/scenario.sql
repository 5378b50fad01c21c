CREATE TABLE t (id int PRIMARY KEY, day date, tag text, amount int);
INSERT INTO t VALUES (1, '2020-05-05', 'a', 10), (2, '2020-05-05', 'b', 20), (3, now(), 'c', 30);
--! start
--! wait
--! wait
DELETE FROM t WHERE id < 3;
ALTER TABLE t ALTER tag TYPE text[] USING ARRAY[tag], ALTER amount TYPE bigint;
--! wait
--! copy SELECT id, tag, amount FROM t ORDER BY id => 1 [] 10; 2 [] 20; 3 ['c'] 30
--! stop
--! config hashed.yaml
--! start
--! wait 1 2 frozen rows have no value for the new one
--! copy SELECT id FROM t ORDER BY id => 1; 2; 3
