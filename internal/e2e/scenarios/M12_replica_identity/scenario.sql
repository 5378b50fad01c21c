CREATE TABLE t (id int NOT NULL, code text NOT NULL, s int);
CREATE UNIQUE INDEX by_code ON t (code) INCLUDE (s);
CREATE TABLE other (id int PRIMARY KEY, s int);
ALTER TABLE t REPLICA IDENTITY USING INDEX by_code;
INSERT INTO t SELECT i, 'c' || i, i FROM generate_series(1, 9) i;
INSERT INTO other SELECT i, i FROM generate_series(1, 9) i;
--! start
--! same
UPDATE t SET code = code || 'x', s = 0 WHERE id < 4; DELETE FROM t WHERE id = 9;
--! same
UPDATE other SET s = -s; ALTER TABLE other REPLICA IDENTITY FULL; UPDATE other SET s = s * 2; DELETE FROM other WHERE id = 1;
ALTER TABLE other REPLICA IDENTITY DEFAULT; UPDATE other SET s = s + 1; DELETE FROM other WHERE id = 2;
--! same
--! loads 2
ALTER TABLE t ADD PRIMARY KEY (id), REPLICA IDENTITY DEFAULT; UPDATE t SET code = code || 'y'; DELETE FROM t WHERE id = 8;
--! same
--! loads 3
ALTER TABLE t DROP CONSTRAINT t_pkey;
--! wait 1 public.t has no usable replica identity
-- It is no longer published, so these work again.
UPDATE t SET s = 1; DELETE FROM t WHERE id = 7; UPDATE other SET s = 5;
--! wait 1 public.t
--! compare other other
ALTER TABLE t REPLICA IDENTITY FULL;
--! same
--! compare t t
