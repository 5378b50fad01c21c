//go:build soak

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/waltide/waltide/internal/testdb"
)

// Each step of the ledger also changes stock, which takes the DDL that leads to reloads.
const stockSchema = `
CREATE TABLE stock (id int PRIMARY KEY, units bigint NOT NULL, label text);
INSERT INTO stock SELECT i, i, md5(i::text) FROM generate_series(1, 50000) i;
CREATE FUNCTION stock_move() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE first int := random() * 50000; BEGIN
	INSERT INTO stock (id, units) SELECT i, 1 FROM generate_series(first, first + 50) i ON CONFLICT (id) DO UPDATE SET units = stock.units + 1;
	DELETE FROM stock WHERE id BETWEEN first + 100 AND first + 105;
	RETURN NULL;
END $$;
CREATE TRIGGER move AFTER INSERT ON ledger EXECUTE FUNCTION stock_move()`

const soakConfig = `
tables: [{name: ledger, time: at, history: true}, {name: stock}]
snapshot: {range_bytes: 256KiB, max_rate: 1MiB}
rollups:
  - name: totals
    table: ledger
    dimensions: [account]
    measures: [{name: entries, agg: count}, {name: total, agg: sum, of: cents}, {name: amounts, agg: distinct, of: cents}]
`

// soak runs two pipelines on the same tables. The survivor is never killed, so that a leak has time to show.
type soak struct {
	victim, survivor *rig
	random           *rand.Rand
	faults           map[string]func()
	// levels holds the survivor's figures each time that it has caught up.
	levels map[string][]float64
}

func soakSetting[T any](t *testing.T, name, preset string, parse func(string) (T, error)) T {
	value, err := parse(cmp.Or(os.Getenv(name), preset))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	t.Logf("%s=%v", name, value)
	return value
}

func TestSoak(t *testing.T) {
	duration, count := soakSetting(t, "SOAK_DURATION", "30m", time.ParseDuration), soakSetting(t, "SOAK_FAULTS", "200", strconv.Atoi)
	s := newSoak(t, soakSetting(t, "SOAK_SEED", strconv.Itoa(rand.Int()), strconv.Atoi))
	stop, started := s.victim.traffic(), time.Now()
	kinds, done := slices.Sorted(maps.Keys(s.faults)), map[string]int{}
	for n := range count {
		if s.random.IntN(3) == 0 {
			s.alterStock()
		}
		if n%5 == 0 {
			s.alterLedger(n / 5)
		}
		s.pause(time.Second)
		kind := kinds[s.random.IntN(len(kinds))]
		if n%3 == 0 {
			kind = "kill waltide"
		}
		s.faults[kind]()
		if done[kind]++; n%5 == 4 {
			s.measure()
		}
		time.Sleep(time.Until(started.Add(duration * time.Duration(n+1) / time.Duration(count))))
	}
	s.victim.expect(0, []string{"verify"}) // under writes
	stop()

	for _, r := range []*rig{s.victim, s.survivor} {
		r.ledgerIsExact()
		r.expect(0, []string{"verify"})
		r.expect(0, []string{"check"})
		r.expect(0, []string{"status"})
		r.memoryWithin(0)
	}
	s.requireLevel()
	t.Logf("%s, %s changes in history, %d and %d loads, faults: %v", time.Since(started).Round(time.Second),
		s.victim.pgValue("SELECT count(*) FROM ledger_audit"), s.victim.loads(), s.survivor.loads(), done)
}

func newSoak(t *testing.T, seed int) *soak {
	postgres, clickhouse := ownPostgres(t, testdb.PostgresOptions{Durable: true}), ownClickHouse(t, testdb.ClickHouseOptions{})
	s := &soak{
		victim:   newRigOn(t, "victim", postgres.URL("postgres"), clickhouse.URL("victim")),
		survivor: newRigOn(t, "survivor", postgres.URL("postgres"), clickhouse.URL("survivor")),
		random:   rand.New(rand.NewPCG(uint64(seed), 0)), levels: map[string][]float64{},
	}
	r := s.victim
	toPostgres, toClickHouse := r.newLink(&r.sourceAs), r.newLink(&r.clickhouseAs)
	s.survivor.sourceAs, s.survivor.clickhouseAs = r.sourceAs, r.withHost(s.survivor.clickhouse, toClickHouse.proxy.Listen)
	r.sql(ledgerSchema + ";" + stockSchema)
	for _, each := range []*rig{r, s.survivor} {
		each.configure(soakConfig)
		each.start("--pprof")
	}
	s.measure()

	lasting := func(begin, end func()) func() {
		return func() {
			begin()
			s.pause(3 * time.Second)
			end()
		}
	}
	do := func(action func() error) func() { return func() { r.must(action()) } }
	s.faults = map[string]func(){
		"kill waltide":       lasting(r.kill, func() { r.start() }),
		"stop waltide":       lasting(r.stopsInTime, func() { r.start() }),
		"kill ClickHouse":    lasting(clickhouse.Kill, do(clickhouse.Start)),
		"crash PostgreSQL":   lasting(postgres.Kill, do(postgres.Start)),
		"restart PostgreSQL": lasting(do(postgres.Stop), do(postgres.Start)),
		"cut PostgreSQL":     lasting(toPostgres.cut, toPostgres.mend),
		"cut ClickHouse":     lasting(toClickHouse.cut, toClickHouse.mend),
		"silence PostgreSQL": lasting(toPostgres.silence, toPostgres.mend),
		"silence ClickHouse": lasting(toClickHouse.silence, toClickHouse.mend),
		"lose replies":       lasting(func() { toClickHouse.add(`{"type": "lost_reply"}`) }, toClickHouse.mend),
	}
	return s
}

func (s *soak) pause(longest time.Duration) {
	time.Sleep(time.Duration(s.random.Int64N(int64(longest))))
}

// alterLedger makes a change that applies in place. Each has arrived before the next, so history never has a gap.
func (s *soak) alterLedger(n int) {
	steps := []string{"ADD extra int NOT NULL DEFAULT 7", "RENAME extra TO more", "ALTER more DROP NOT NULL", "DROP more"}
	s.victim.sql("ALTER TABLE ledger " + steps[n%len(steps)])
}

func (s *soak) alterStock() {
	statements := []string{
		"ALTER TABLE stock ALTER units TYPE bigint USING units + 1",
		"ALTER TABLE stock ADD IF NOT EXISTS weight float8 DEFAULT random()",
		"ALTER TABLE stock DROP IF EXISTS weight",
		"ALTER TABLE stock REPLICA IDENTITY FULL",
		"ALTER TABLE stock REPLICA IDENTITY DEFAULT",
		"VACUUM FULL stock",
		"TRUNCATE stock; INSERT INTO stock SELECT i, i, md5(i::text) FROM generate_series(1, 50000) i",
	}
	s.victim.sql(statements[s.random.IntN(len(statements))])
}

func (s *soak) measure() {
	s.victim.wait()
	s.survivor.wait()
	// Resident memory swings with the collector up to its bound, so a leak is looked for in what a collection leaves.
	for range 2 { // the second empties the pools
		s.survivor.get("/debug/pprof/heap?gc=1")
	}
	for _, name := range []string{"go_memstats_heap_alloc_bytes", "go_goroutines", "process_open_fds"} {
		s.levels[name] = append(s.levels[name], s.survivor.metric(name))
	}
	var parts uint64
	s.survivor.must(s.survivor.store.Conn.QueryRow(s.survivor.t.Context(), "SELECT count() FROM system.parts WHERE active AND database != 'system'").Scan(&parts))
	s.levels["active parts"] = append(s.levels["active parts"], float64(parts))
}

// requireLevel compares the median of the last third of the run with that of the first, which may be smaller by a
// quarter and by the usual swing.
func (s *soak) requireLevel() {
	swings := map[string]float64{"go_goroutines": 10, "process_open_fds": 10, "go_memstats_heap_alloc_bytes": 8 << 20, "active parts": 40}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	for _, name := range slices.Sorted(maps.Keys(s.levels)) {
		values := s.levels[name][1:] // the first was taken before any traffic
		if len(values) < 2 {
			s.survivor.t.Fatal("levels can be compared only with SOAK_FAULTS of 10 or more")
		}
		third := max(len(values)/3, 1)
		early, late := median(values[:third]), median(values[len(values)-third:])
		report := fmt.Sprintf("%s: %.0f early, %.0f late, %.0f at most", name, early, late, slices.Max(values))
		if late > early*1.25+swings[name] {
			s.survivor.t.Error(report)
		} else {
			s.survivor.t.Log(report)
		}
	}
}
