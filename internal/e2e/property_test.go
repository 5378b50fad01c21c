package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

var (
	mirrorSeeds     = flag.Int("mirror.seeds", 12, "how many seeds TestRandomTablesStayEqual tries")
	mirrorFirstSeed = flag.Int("mirror.first", 1, "the first of them")
)

// TestRandomTablesStayEqual draws a table, its config, transactions, DDL and crash points from a seed.
func TestRandomTablesStayEqual(t *testing.T) {
	t.Parallel()
	for seed := *mirrorFirstSeed; seed < *mirrorFirstSeed+*mirrorSeeds; seed++ {
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
			t.Parallel()
			r, random := newRig(t), rand.New(rand.NewPCG(uint64(seed), 0))
			wire := newTripwire(r)
			table := newRandomTable(random)
			run := func(statements string) {
				t.Log(statements)
				r.sql(statements)
			}
			run(table.create())
			config := table.config()
			t.Log(config)
			r.configure(config)
			for range 2 {
				wire.runUntilCrash(random.IntN(150), random.IntN(2) == 0, func() {
					for range 2 + random.IntN(6) {
						run(table.step())
						time.Sleep(time.Duration(random.IntN(25)) * time.Millisecond)
					}
				})
				if r.process == nil {
					r.start()
				}
				run(table.step())
				r.same()
				if table.history {
					r.historyLeadsToView("t")
				}
			}
		})
	}
}

// historyLeadsToView requires that no version is in history twice, and that each row which the stream wrote is there.
func (r *rig) historyLeadsToView(view string) {
	r.t.Helper()
	query := fmt.Sprintf(`SELECT (SELECT count() - uniqExact(_cdc_version) FROM %[1]s__history WHERE _cdc_op != 'SNAPSHOT'),
		(SELECT count() FROM %[1]s__versions FINAL WHERE _cdc_op != 'SNAPSHOT' AND _cdc_version NOT IN (SELECT _cdc_version FROM %[1]s__history))`, view)
	if got := r.chValue(query); got != "0 0" {
		r.t.Fatalf("history has doubled and missing versions: %s", got)
	}
}
