CREATE TABLE t (at timestamptz PRIMARY KEY);
CREATE TABLE n (id numeric PRIMARY KEY);
INSERT INTO t VALUES ('9999-12-31 23:59:59.999999');
INSERT INTO n VALUES (0.000000000000000000001), (0.000000000000000000002), ('NaN');
--! start
--! same
INSERT INTO t VALUES ('infinity');
INSERT INTO n VALUES (1e90);
--! wait 1 types: {at: String}
--! compare n n
--! copy SELECT count() FROM t => 1
--! stop
--! config exact.yaml
--! start
--! same
--! copy SELECT count() FROM t => 2
