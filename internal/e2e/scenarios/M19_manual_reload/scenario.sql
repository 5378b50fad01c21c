CREATE TABLE t (id int PRIMARY KEY, amount int);
INSERT INTO t VALUES (1, 5);
--! start
--! same
ALTER TABLE t ALTER amount TYPE bigint USING amount * 100;
--! wait 1 waltide resync --yes 'public.t'
--! stop
--! start
--! wait 1 needs a reload
--! exit 0 resync t => Add --yes
--! copy SELECT amount FROM t => 5
--! stop
--! exit 0 resync --yes t => Reloaded
--! copy SELECT amount FROM t => 500
