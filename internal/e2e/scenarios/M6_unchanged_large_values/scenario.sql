CREATE TABLE t (id int PRIMARY KEY, s int, big text, list text[]);
ALTER TABLE t REPLICA IDENTITY;
CREATE FUNCTION noise() RETURNS text LANGUAGE sql AS 'SELECT string_agg(md5(random()::text), $$$$) FROM generate_series(1, 6400)';
INSERT INTO t VALUES (1, 0, noise(), ARRAY[noise(), NULL]);
--! start
--! same
INSERT INTO t VALUES (2, 0, noise(), ARRAY[noise()]); UPDATE t SET s = 1;
--! same
UPDATE t SET s = 2;
--! same
--! stop
UPDATE t SET s = 3;
UPDATE t SET id = 3 WHERE id = 1; INSERT INTO t VALUES (1, 3, noise(), '{}');
--! start
--! same
--! kill
UPDATE t SET s = 4;
-- More than a batch may hold, once the values are filled in.
DO $$ BEGIN FOR i IN 1..30 LOOP UPDATE t SET s = i % 2; END LOOP; END $$;
--! start
--! same
--! copy SELECT length(big) FROM t => 204800; 204800; 204800
--! loads 1
