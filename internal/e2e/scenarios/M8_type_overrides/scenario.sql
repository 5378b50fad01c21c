CREATE TABLE t (id int PRIMARY KEY, rate numeric, whole numeric, u text NOT NULL, kind text, list numeric[]);
INSERT INTO t VALUES (1, 1.23456, 12.00, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'a', '{1.5}');
--! start
--! wait
INSERT INTO t VALUES (2, 99999.999, 1.5, 'none', NULL, '{NaN}');
--! wait
--! copy SELECT * FROM t ORDER BY id => 1 1.23 12 a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 a ['1.5']; 2 \N \N \N \N ['NaN']
--! copy SELECT column, value FROM waltide_rejects FINAL ORDER BY ALL => rate 1.23456; rate 99999.999; u none; whole 1.5
--! config bad.yaml
--! exit 2 plan => line 5: types: id is in the key
