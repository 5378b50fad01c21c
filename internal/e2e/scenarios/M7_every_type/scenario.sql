CREATE TYPE mood AS ENUM ('sad', 'ok, "fine"', '');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN cents AS numeric(12,2);
CREATE DOMAIN small_cents AS cents;
CREATE EXTENSION hstore;
CREATE EXTENSION citext;
CREATE TABLE t (
  id int PRIMARY KEY, s int, b boolean, i2 smallint, i4 integer, i8 bigint, o oid, f4 real, f8 double precision, u uuid,
  n9 numeric(9,2), n18 numeric(18,4), n38 numeric(38,10), n76 numeric(76,0), wide numeric(90,5), n numeric, m money,
  ts timestamp, tz timestamptz, d date, by bytea, e mood, dom small_cents, tx text, vc varchar(5), ch char(4), nm name, c1 "char",
  j json, jb jsonb, ti time, tt timetz, iv interval, ip inet, ci cidr, mac macaddr, bits varbit, r int4range, tr tstzrange, pt point,
  co pair, hs hstore, cit citext, x xml, tv tsvector, acl aclitem[],
  ai int[], at text[], ab bytea[], ae mood[], an numeric(5,2)[], az timestamptz[], au uuid[], abx box[], af float8[], abo boolean[], ad date[], ac pair[]);
ALTER TABLE t REPLICA IDENTITY;
INSERT INTO t (id) VALUES (1);
INSERT INTO t VALUES
 (2, 0, false, -32768, -2147483648, -9223372036854775808, 0, '-Infinity', -1.7976931348623157e308, '00000000-0000-0000-0000-000000000000',
  -9999999.99, -99999999999999.9999, -9999999999999999999999999999.9999999999, ('-' || repeat('9', 76))::numeric, -1e84, -0.00000000000000000001, '-92233720368547758.08',
  '0001-01-01', '0001-01-01 00:00:00+00', '1900-01-01', '', '', -0.01, '', '', '', '', '',
  '{}', '{}', '00:00', '00:00+14', '-178000000 years', '0.0.0.0', '0.0.0.0/0', '00:00:00:00:00:00', '', 'empty', '(,)', '(0,0)',
  '(,)', '', '', '', '', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}'),
 (3, 1, true, 32767, 2147483647, 9223372036854775807, 4294967295, 3.4028235e38, 5e-324, 'ffffffff-ffff-ffff-ffff-ffffffffffff',
  9999999.99, 99999999999999.9999, 9999999999999999999999999999.9999999999, repeat('9', 76)::numeric, 1.5, repeat('9', 56)::numeric, '92233720368547758.07',
  '9999-12-31 23:59:59.999999', '9999-12-31 23:59:59.999999+00', '2299-12-31', '\x00ff5c', 'ok, "fine"', 9999999999.99, E'tab\t new\nline \\ ''é😀', 'abcde', 'ab', 'name', 'x',
  '{"a":  1}', '{"b": [1, null], "a": "é"}', '23:59:59.999999', '12:00-05:30', '1 year 2 mons -3 days 04:05:06.7', '::1/64', '10.0.0.0/8', '08:00:2b:01:02:03', '101', '[1,5)', '[2020-01-01,2021-01-01)', '(1.5,-2)',
  '(1,"a b")', 'k=>v, n=>NULL', 'MiXed', '<a>b</a>', 'a fat cat', '{postgres=r/postgres}', '{1,NULL,-3}', ARRAY['a,b', 'q"uo\te', '', ' ', 'NULL', NULL, '{}'], ARRAY['\x00'::bytea, NULL, ''],
  ARRAY['sad', 'ok, "fine"', '']::mood[], '{1.5,NULL,-999.99}', '{"1969-12-31 23:59:59.5+00"}', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}', '{(1,1),(0,0);(3,3),(2,2)}', '{NaN,-0,1e-7}', '{t,f,NULL}', '{2024-02-29}', ARRAY['(1,"x y")'::pair]);
INSERT INTO t (id, f4, f8, u, ts, tz, d, n, m) VALUES (4, 'NaN', '-0', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '1969-12-31 23:59:59.000001', '1970-01-01 00:00:00+00', '1969-12-31', 0, '-0.01');
--! start
--! same
CREATE TEMP TABLE again AS SELECT * FROM t; UPDATE again SET id = id + 100; INSERT INTO t SELECT * FROM again;
--! same
--! copy SELECT count(), uniqExact(toString(tuple(* EXCEPT id))) FROM t => 8 4
--! copy SELECT count() FROM waltide_rejects => 0
--! copy SELECT toTypeName(n), toTypeName(wide), toTypeName(m), toTypeName(e), toTypeName(dom), toTypeName(ai), toTypeName(id) FROM t LIMIT 1 => Nullable(Decimal(76, 20)) Nullable(String) Nullable(Decimal(19, 2)) LowCardinality(Nullable(String)) Nullable(Decimal(12, 2)) Array(Nullable(Int32)) Int32
UPDATE t SET s = 9;
-- A constant default of each kind is filled in without a reload.
ALTER TABLE t ADD d1 uuid DEFAULT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', ADD d2 date DEFAULT '1901-02-03', ADD d3 timestamp DEFAULT '0002-01-01',
  ADD d4 numeric DEFAULT -1.25, ADD d5 boolean NOT NULL DEFAULT true, ADD d6 text[] DEFAULT '{"a b",NULL}', ADD d7 bytea DEFAULT '\x00ff', ADD d8 mood DEFAULT 'sad',
  ADD d9 real DEFAULT 0.1, ADD d10 money DEFAULT 3, ADD d11 int[] DEFAULT '{}', ADD d12 jsonb DEFAULT '{"it''s": "?"}', ADD d13 smallint DEFAULT -2, ADD d14 text DEFAULT '';
--! same
--! loads 1
