package e2e

import (
	"strings"
	"testing"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/rolluptest"
)

const paymentsSQL = `CREATE TABLE payments (id bigint PRIMARY KEY, at timestamptz NOT NULL, kind text, ccy text NOT NULL, cents bigint, card int);
	INSERT INTO payments VALUES
		(1, '2025-03-01 10:00Z', 'Tea', 'USD', 100, 1), (2, '2025-03-01 11:30Z', NULL, 'USD', 50, 1),
		(3, '2025-03-02 09:00Z', '=1+1', 'JPY', 7, 2), (4, now(), 'Tea', 'USD', 1, 3)`

const paymentsYAML = `tables: [{name: payments, time: at}]
rollups:
  - name: sales
    table: payments
    dimensions: [kind, ccy]
    measures:
      - {name: n, agg: count}
      - {name: cents, agg: sum, of: cents, currency: ccy}
      - {name: cards, agg: distinct, of: card}
`

func startPayments(t *testing.T, yaml string) *rig {
	t.Parallel()
	r := newRig(t)
	r.sql(paymentsSQL)
	r.configure(yaml)
	r.start()
	r.wait()
	return r
}

// sameRollups waits, and compares every view of every rollup with PostgreSQL's GROUP BY.
func (r *rig) sameRollups() {
	r.t.Helper()
	r.wait()
	cfg, err := config.Read(r.configPath)
	r.must(err)
	r.must(cfg.Validate())
	for _, rollup := range cfg.Rollups {
		r.must(rolluptest.Oracle{Source: r.conn().PgConn(), Store: r.store, Rollup: rollup}.Views(r.t.Context()))
	}
}

func (r *rig) expectOnCopy(query, want string) {
	r.t.Helper()
	if got := r.chValue(query); got != want {
		r.t.Fatalf("%s\n got: %s\nwant: %s", query, got, want)
	}
}

func TestR1R2RollupsFollowOldChangesTruncationAndReloads(t *testing.T) {
	r := startPayments(t, paymentsYAML)
	const log = "SELECT kind, cents_before, cents_after FROM sales_restatements WHERE bucket = '2025-03-01' ORDER BY restated_at, kind"
	r.sql("UPDATE payments SET cents = 0 WHERE id = 1")
	r.sameRollups()
	r.kill()
	r.start()
	r.sql("DELETE FROM payments WHERE id = 2; UPDATE payments SET kind = 'Coffee' WHERE id = 4")
	r.sameRollups()
	r.expectOnCopy(log, `Tea 100 0; \N 50 0`)
	r.expectOnCopy("SELECT countIf(is_live) <= 1, countIf(NOT is_live AND bucket < '2026-01-01') FROM sales_serving", "1 2")

	r.sql("ALTER TABLE payments ALTER cents TYPE numeric(20, 2) USING cents + 0.25")
	r.sameRollups()
	r.sql("TRUNCATE payments")
	r.sameRollups()
	r.expectOnCopy(log, `Tea 100 0; \N 50 0; Tea 0 0.25; Tea 0.25 0`)
}

func TestR8R9RollupsOutliveTheirRowsAndTheirDefinition(t *testing.T) {
	yaml := strings.Replace(paymentsYAML, "time: at}", "time: at, ttl: 2 months}", 1)
	r := startPayments(t, yaml)
	r.eventually("the old rows expire", func() bool { r.wait(); return r.chValue("SELECT count() FROM payments") == "1" })
	r.sql("UPDATE payments SET cents = 999 WHERE id = 1")
	r.wait()
	if late := r.status().Tables[0].LateChanges; late != 1 {
		t.Errorf("%d late changes are reported", late)
	}
	r.stop()
	r.configure(yaml + "      - {name: most, agg: max, of: cents}\n")
	r.start()
	r.wait()
	r.sql("ALTER TABLE payments ALTER cents TYPE numeric(20, 2), ALTER card TYPE numeric(10)")
	r.expect(0, []string{"resync", "--yes", "payments"})
	r.expectOnCopy("SELECT cents, cards, most FROM sales_1d ORDER BY bucket, cents", `50 1 \N; 100 1 \N; 7 1 \N; 1 1 1`)
	r.expect(0, []string{"verify"})
}

func TestABrokenRollupIsNamedAndTheMirrorGoesOn(t *testing.T) {
	r := startPayments(t, paymentsYAML+"checks: [{name: has_card, table: payments, not_null: card}]")
	r.sql("ALTER TABLE payments DROP card; UPDATE payments SET cents = 3")
	r.expect(1, []string{"wait"}, "line 13: of:", "card")
	r.expect(1, []string{"check"}, `has_card: it cannot run`, "sales.fresh: it has stopped")
	r.expectOnCopy("SELECT sum(cents) FROM payments", "12")
	r.sql("ALTER TABLE payments ADD card bigint DEFAULT 5")
	r.sameRollups()
	r.expect(0, []string{"check"})
}

func TestAMistakeInAMeasureOrACheckStopsTheStart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sql(paymentsSQL)
	r.configure(strings.Replace(paymentsYAML, "of: card", "of: crad", 1))
	r.expect(2, []string{"run"}, "line 13: of:", "crad")
	r.configure(paymentsYAML + "checks: [{rollup: sales, holds: n > cnets}]")
	r.expect(2, []string{"run"}, "line 14:", "cnets")
	r.expect(2, []string{"query", "sales"}, "not been built yet")
	r.expect(2, []string{"check"}, "nothing to check yet")
	r.expect(2, []string{"verify"}, "has not copied anything yet")
	if slots := r.pgValue("SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"); slots != "0" {
		t.Errorf("%s slots were made", slots)
	}
}

func TestQueryCommand(t *testing.T) {
	r := startPayments(t, paymentsYAML)
	r.stop()
	for args, want := range map[string]string{
		"Sales n,cards --csv":                            "n,cards\n4,3\n",
		"sales cents --csv":                              "ccy,cents\nJPY,7\nUSD,151\n",
		"sales n --by kind --to 2026-01-01 --format CSV": "kind,n\n'=1+1,1\nTea,1\n,1\n",
		"sales cents --filter ccy=USD --filter kind!=null --grain months --limit 1 --csv": "bucket,cents\n2025-03-01,100\n",
		`sales n --filter kind="=1+1",NULL --grain hour --order -bucket --csv`:            "bucket,n\n2025-03-02T09:00:00Z,1\n2025-03-01T11:00:00Z,1\n",
		"sales cents --filter kind=NULL --json":                                           "[\n  {\n    \"ccy\": \"USD\",\n    \"cents\": 50\n  }\n]\n",
		"sales n --by ccy":                                                                "CCY   N\nJPY   1\nUSD   3\n",
	} {
		if got := r.expect(0, strings.Fields("query "+args)).stdout; got != want {
			t.Errorf("query %s\n got: %q\nwant: %q", args, got, want)
		}
	}
	r.expectOnCopy(r.expect(0, strings.Fields("query sales cards --from 2025-03-01T10:30 --sql")).stdout, "3")
	for args, want := range map[string]string{
		"sale": `did you mean "sales"`, "sales cards --filter kind=tea": `did you mean "Tea"`, "sales --filter kind": "is not a filter",
		"sales --from 1/2/2025": "is not a time", "sales --from today --to today": "the range is empty", "sales --limit 0": "out of range",
	} {
		r.expect(2, strings.Fields("query "+args), want)
	}
}

func TestAFailedBlockingCheckShowsInStatusAndMarksTheFigures(t *testing.T) {
	r := startPayments(t, paymentsYAML+"check_every: 100ms\nchecks: [{name: no_refunds, table: payments, columns: cents, min: 0, blocking: true}]")
	r.expect(0, []string{"check"}, "ok       sales.grains_agree", "ok       no_refunds")
	r.sql("UPDATE payments SET cents = -5 WHERE id = 2")
	r.wait()
	r.expect(1, []string{"check", "--json"}, `"id=2 cents=-5"`)
	r.eventually("status shows the failure", func() bool { return !r.status().Healthy })
	r.expect(1, []string{"status"}, "no_refunds")
	r.expect(0, []string{"query", "sales"}, "These figures are in doubt: the check no_refunds")
}
