CREATE SCHEMA app;
CREATE TABLE t (id int PRIMARY KEY, s int);
CREATE TABLE app.a (id int PRIMARY KEY);
CREATE TABLE added (id int PRIMARY KEY);
INSERT INTO t VALUES (1, 1); INSERT INTO added VALUES (1);
--! start
--! same
CREATE TABLE app.b (id int PRIMARY KEY); INSERT INTO app.b VALUES (1); UPDATE t SET s = 2;
--! same
--! copy SELECT * FROM b => 1
--! stop
INSERT INTO app.a VALUES (2); UPDATE t SET s = 3;
--! config second.yaml
--! exit 0 plan => public.added: copy
--! exit 0 plan => public.t: stop mirroring
--! start
--! same
UPDATE t SET s = 4; INSERT INTO added VALUES (2); DROP TABLE app.b;
--! same
--! loads 4
--! copy SELECT count() FROM t => 1
--! copy SELECT * FROM b => 1
DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM pg_publication_tables WHERE tablename = 't'); END $$;
--! stop
--! config third.yaml
--! exit 0 plan => public.added: reload, since its name in ClickHouse changed
--! start
--! same
--! copy SELECT * FROM t => 1 4
--! copy SELECT name FROM system.tables WHERE database = currentDatabase() AND (name LIKE 'added%' OR name LIKE 'extra%') ORDER BY name => extra; extra__history; extra__versions
--! stop
--! config clash.yaml
--! exit 2 run => needs the name t in ClickHouse
