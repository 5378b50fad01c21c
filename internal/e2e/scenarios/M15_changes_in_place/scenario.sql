CREATE TABLE t (id int PRIMARY KEY, s int, a varchar(5) NOT NULL, b numeric(6,2), c int NOT NULL, d int, e bigint NOT NULL, f varchar(5), g boolean);
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t SELECT i, i % 2, 'a', 1.5, i, i, i, 'f', true FROM generate_series(1, 5) i;
--! start
--! same
ALTER TABLE t ADD plain text;
--! same
ALTER TABLE t ADD plain2 int; UPDATE t SET plain2 = 1 WHERE id = 1;
--! same
ALTER TABLE t ADD constant int NOT NULL DEFAULT 7;
--! same
ALTER TABLE t ADD stamped timestamptz DEFAULT now(); UPDATE t SET stamped = NULL WHERE id = 2;
--! same
ALTER TABLE t DROP d;
--! same
UPDATE t SET s = 3; ALTER TABLE t DROP g; UPDATE t SET s = 4 WHERE id = 3;
--! same
ALTER TABLE t RENAME a TO renamed;
--! same
ALTER TABLE t RENAME c TO swap; ALTER TABLE t RENAME constant TO c; ALTER TABLE t RENAME swap TO constant; UPDATE t SET c = 8 WHERE id = 4;
--! same
ALTER TABLE t ALTER b TYPE numeric(20,2);
--! same
ALTER TABLE t ALTER f TYPE text, ALTER b TYPE numeric; UPDATE t SET f = 'much longer', b = 1e30 WHERE id = 5;
--! same
ALTER TABLE t ALTER c DROP NOT NULL;
--! same
ALTER TABLE t ALTER e DROP NOT NULL; UPDATE t SET e = NULL, c = NULL WHERE id = 1;
--! same
--! copy SELECT toTypeName(e) FROM t LIMIT 1 => Nullable(Int64)
UPDATE t SET e = 0; ALTER TABLE t ALTER e SET NOT NULL;
--! same
--! copy SELECT toTypeName(e) FROM t LIMIT 1 => Int64
--! exit 0 status => column e changed from Nullable(Int64) to Int64
CREATE INDEX ON t (e); ANALYZE t;
--! same
--! loads 1
--! copy SELECT id, renamed, c FROM t__history WHERE id = 4 ORDER BY _cdc_version LIMIT 1 => 4 a 7
ALTER TABLE t ADD volatile float8 DEFAULT random();
--! same
--! loads 2
--! next
VACUUM FULL t
--! same
--! loads 2
ALTER TABLE t ADD volatile2 float8 DEFAULT random(); UPDATE t SET s = 0 WHERE id = 1;
--! same
--! loads 3
