CREATE TABLE t (a int, b int);
CREATE TABLE later (id int PRIMARY KEY DEFERRABLE);
CREATE TABLE silent (id int PRIMARY KEY);
ALTER TABLE silent REPLICA IDENTITY NOTHING;
CREATE TABLE good (id int PRIMARY KEY);
INSERT INTO t VALUES (1, 1); INSERT INTO later VALUES (1); INSERT INTO silent VALUES (1); INSERT INTO good VALUES (1);
--! exit 2 run => ALTER TABLE public.t ADD PRIMARY KEY
--! exit 2 run => public.later has no primary key, or only a deferrable one
--! exit 2 run => ALTER TABLE public.silent REPLICA IDENTITY DEFAULT;
DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM pg_publication); ASSERT NOT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database()); END $$;
--! config all.yaml
--! start
--! same
UPDATE t SET a = 2; UPDATE later SET id = 2; DELETE FROM silent; UPDATE good SET id = 2;
--! same
--! loads 1
--! exit 1 status => public.t has no primary key
ALTER TABLE t ADD PRIMARY KEY (a);
--! same
--! copy SELECT * FROM t => 2 1
