package rollup_test

import (
	"testing"

	"github.com/waltide/waltide/internal/rolluptest"
	"github.com/waltide/waltide/internal/testdb"
	"github.com/waltide/waltide/rollup"
)

var servers testdb.Shared

func TestMain(m *testing.M) {
	defer servers.Close()
	m.Run()
}

func newFixture(t *testing.T, orderBy ...string) *rolluptest.Fixture {
	t.Parallel()
	return rolluptest.New(t, &servers, orderBy...)
}

func audit(t *testing.T, f *rolluptest.Fixture, name string) {
	t.Helper()
	if found, err := f.Reader().Audit(t.Context(), name, rollup.Everything); err != nil || len(found.Disagreeing)+len(found.Duplicated) > 0 {
		t.Errorf("the audit of %s found %v, %v", name, found, err)
	}
}

// sales has each kind of measure once.
const sales = `rollups:
  - name: sales
    table: events
    dimensions: [kind, ccy]
    measures:
      - {name: n, agg: count}
      - {name: total, agg: sum, of: amount, currency: ccy}
      - {name: most, agg: max, of: amount}
      - {name: mean, agg: avg, of: amount}
      - {name: cards, agg: distinct, of: card}
      - {name: p95, agg: quantile, of: amount, level: 0.95}
      - {name: ticket, agg: ratio, of: total, per: n}
`

// scatter inserts rows over the three days up to the fixture's noon, with NULLs in every column that takes them.
const scatter = `SELECT setseed(0.5);
	INSERT INTO events SELECT i, timestamptz '2026-06-15 12:00Z' - random() * interval '3 days', 1 + i % 4,
		(ARRAY['a', 'b', '', NULL])[1 + i % 4], (ARRAY['USD', 'EUR'])[1 + i / 7 % 2], nullif((random() * 20)::int, 3) * 50,
		nullif((random() * 40)::int, 7) / 8.0, nullif((random() * 40)::int, 7) / 4.0, nullif((random() * 30)::int, 5), i % 3 = 0,
		date '2026-06-12' + nullif(i % 6, 5)
	FROM generate_series(1, 600) i`
