package e2e

import (
	"fmt"
	"testing"
	"time"
)

// waitLong is for work that the full form makes too large for the usual time-out.
func (r *rig) waitLong() {
	r.t.Helper()
	r.expect(0, []string{"wait", "--timeout", scale(2*time.Minute, 290*time.Second).String()})
}

func TestF10HugeTransactionStaysInBounds(t *testing.T) {
	t.Parallel()
	r, _ := rigWithPostgres(t, nil)
	r.sql("CREATE TABLE t (id int PRIMARY KEY, cents int8, filler text)")
	r.configure("tables: [{name: t}]")
	r.start()
	r.wait()
	// The quick form has few rows, but more bytes than the bound. PostgreSQL compresses them, and sends them whole.
	r.sql(fmt.Sprintf("INSERT INTO t SELECT i, i, filler FROM generate_series(1, %d) i, repeat('x', %d) filler", scale(30_000, 10_000_000), scale(10_000, 10)))
	r.waitLong()
	r.sameRows("SELECT count(*), sum(cents), sum(octet_length(filler)) FROM t", "SELECT count(), sum(cents), sum(length(filler)) FROM t")
	r.memoryWithin(0)
	r.wantLoads(1)
}

func TestF10HugeValueStaysInBounds(t *testing.T) {
	t.Parallel()
	size := scale(20_000_000, 100_000_000)
	r, _ := rigWithPostgres(t, nil)
	insert := func(id int) {
		r.sql(fmt.Sprintf("INSERT INTO t VALUES (%d, 0, repeat(md5('%[1]d'), %d))", id, size/32))
	}
	r.sql("CREATE TABLE t (id int PRIMARY KEY, n int, big text)")
	insert(1)
	r.configure("tables: [{name: t, history: true}]")
	r.start()
	for _, change := range []func(){func() {}, func() { insert(2) }, func() { r.sql("UPDATE t SET n = 1") }} {
		change()
		r.waitLong()
		r.memoryWithin(3 * size)
	}
	r.sameRows("SELECT id, n, md5(big) FROM t", "SELECT id, n, lower(hex(MD5(big))) FROM t")
}

func TestF10ManyTablesStayInBounds(t *testing.T) {
	t.Parallel()
	tables := scale(30, 500)
	r, _ := rigWithPostgres(t, nil)
	forEach := func(statement string) {
		r.sql(fmt.Sprintf("DO $$ BEGIN FOR i IN 1..%d LOOP EXECUTE format(%s, 't' || i); END LOOP; END $$", tables, pgLiteral(statement)))
	}
	r.sql("CREATE SCHEMA many; CREATE TABLE sizes (name text, rows int8, bytes int8)")
	forEach("CREATE TABLE many.%I (id int PRIMARY KEY, filler text); INSERT INTO many.%1$I VALUES (0, %1$L)")
	r.configure(`tables: [{name: "many.*"}]`)
	r.start()
	r.waitLong()
	forEach("INSERT INTO many.%I SELECT i, filler FROM generate_series(1, 100) i, repeat(%1$L, 2500) filler")
	r.waitLong()
	forEach("INSERT INTO sizes SELECT %L, count(*), sum(octet_length(filler)) FROM many.%1$I")
	r.sameRows("TABLE sizes", "SELECT _table, count(), sum(length(filler)) FROM merge('^t[0-9]+$') GROUP BY _table")
	r.memoryWithin(0)
	r.wantLoads(tables)
}
