CREATE TABLE t (id int PRIMARY KEY, s int, tz timestamptz, d date, n numeric NOT NULL DEFAULT 0, p numeric(5,2), ti time, a int[], tx text[], an numeric[]);
ALTER TABLE t REPLICA IDENTITY;
DO $$ BEGIN EXECUTE format('ALTER TABLE t ADD hundreds %s DEFAULT 12345',
  CASE WHEN current_setting('server_version_num')::int >= 150000 THEN 'numeric(5,-2)' ELSE 'numeric(7,0)' END); END $$;
INSERT INTO t VALUES
 (1, 0, 'infinity', '-infinity', 'NaN', 'NaN', '24:00', '{{1,2},{3,4}}', '{NULL,"NULL"}', '{1,NaN}'),
 (2, 0, '0044-03-15 BC', '0044-03-15 BC', 1e80, 1, NULL, '[0:1]={1,2}', NULL, NULL),
 (3, 0, '20000-01-01 00:00:01.5', '2300-01-01', 0.123456789012345678905, NULL, NULL, NULL, NULL, NULL);
--! start
--! same
INSERT INTO t SELECT id + 10, s, tz, d, n, p, ti, a, tx, an FROM t;
--! same
--! copy SELECT n, a, tx, an, d FROM t WHERE id = 11 => \N [] [NULL,'NULL'] [1,NULL] 1900-01-01
--! copy SELECT n FROM t WHERE id = 13 => 0.12345678901234567891
--! copy SELECT column, value FROM waltide_rejects FINAL WHERE key IN ('1', '2', '3') AND column IN ('tz', 'd') ORDER BY ALL => d -infinity; d 0044-03-15 BC; d 2300-01-01; tz 0044-03-15 00:00:00+00 BC; tz 20000-01-01 00:00:01.5+00; tz infinity
--! copy SELECT count(), uniqExact(toInt32(key) % 10, column, value, reason) FROM waltide_rejects FINAL => 26 13
--! exit 0 status => types: {tz: String, d: String, n: String, p: String, a: String, an: String}
--! stop
--! config exact.yaml
--! start
--! same
--! copy SELECT tz, n, a FROM t WHERE id = 11 => infinity NaN {{1,2},{3,4}}
--! copy SELECT count() FROM waltide_rejects => 0
