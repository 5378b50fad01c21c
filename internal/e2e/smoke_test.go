package e2e

import "testing"

func TestSmoke(t *testing.T) {
	r := newRig(t)
	r.sql(`CREATE TABLE t (id int PRIMARY KEY, at timestamptz NOT NULL, n numeric, big text, tags text[], f float4);
	ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
	INSERT INTO t SELECT i, now() - i * interval '1 day', i / 3.0, repeat('x', 3000), '{a,NULL}', 1.5 FROM generate_series(1, 100) i`)
	r.configure("tables: [{name: t, time: at, history: true}]\nrollups: [{name: r, table: t, measures: [{name: n, agg: count}]}]")
	r.start()
	r.same()
	r.sql(`UPDATE t SET id = id + 1000 WHERE id < 10; UPDATE t SET at = at - interval '50 days' WHERE id < 30; DELETE FROM t WHERE id > 90 AND id < 1000`)
	r.same()
	r.sql(`ALTER TABLE t ADD c numeric(10,2) NOT NULL DEFAULT 1.5, ADD d timestamptz DEFAULT now()`)
	r.same()
	r.sameRows("SELECT count(*) FROM t", "SELECT sum(n) FROM r_1d")
	t.Log(r.waltide("status").stdout, r.log.String())
	r.stop()
}
