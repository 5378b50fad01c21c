CREATE TABLE t (id int PRIMARY KEY, a int, twice int GENERATED ALWAYS AS (a * 2) STORED, z int);
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (PRIMARY KEY (id)) INHERITS (parent);
CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY);
CREATE VIEW seen AS SELECT 1 id;
CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE piece PARTITION OF whole FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO t (id, a, z) VALUES (1, 2, 3); INSERT INTO child VALUES (1);
--! exit 2 run => public.parent is an inheritance parent
--! exit 2 run => ALTER TABLE public.scratch SET LOGGED;
--! exit 2 run => public.seen is not a table
--! exit 2 run => public.piece is a partition
--! exit 2 run => public.absent does not exist
--! config mended.yaml
--! start
--! same
UPDATE t SET a = 5, z = 6; INSERT INTO parent VALUES (2); INSERT INTO child VALUES (3);
--! same
--! compare t t twice
