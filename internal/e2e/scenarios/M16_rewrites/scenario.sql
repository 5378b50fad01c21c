CREATE TYPE state AS ENUM ('new', 'paid');
CREATE TYPE pair AS (a int);
CREATE TABLE t (id int PRIMARY KEY, s int, amount int, state state, p pair);
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t VALUES (1, 1, 5, 'new', '(1)'), (2, 2, 6, 'paid', NULL);
--! start
--! same
ALTER TABLE t ALTER amount TYPE bigint USING amount * 100;
--! same
ALTER TABLE t ALTER amount TYPE bigint USING amount + 1;
--! same
ALTER TYPE state RENAME VALUE 'paid' TO 'settled';
--! same
ALTER TYPE pair ADD ATTRIBUTE b int;
--! same
--! loads 5
ALTER TYPE state ADD VALUE 'void';
--! same
--! loads 5
--! stop
ALTER TYPE state ADD VALUE 'typo';
--! next
UPDATE t SET state = 'typo' WHERE id = 1;
--! next
ALTER TYPE state RENAME VALUE 'typo' TO 'mended';
--! start
--! same
CREATE TABLE next (LIKE t INCLUDING ALL); INSERT INTO next (id) VALUES (9);
ALTER TABLE t RENAME TO retired; ALTER TABLE next RENAME TO t; INSERT INTO t (id) VALUES (10);
--! same
--! copy SELECT id FROM t ORDER BY id => 9; 10
