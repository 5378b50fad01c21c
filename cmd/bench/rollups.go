//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// paymentsLoad is 5,000 changes a second to the payments table, in transactions of 38 inserts and 2 updates of old rows.
// One new row of each has the currency XTS and a card of its own, and the old rows get the currency XXX, so that a
// rollup's counts say how many transactions it shows. The load goes on from an earlier number of transactions.
func paymentsLoad(rows, earlier int64) liveLoad {
	data := paymentsTable()
	// A stride that is a prime above any size visits each row once, in a scattered order.
	oldRow := func(i int64) int64 { return 1 + i*2_654_435_761%(rows*9/10) }
	return liveLoad{
		perSecond: 125,
		transaction: func(i int64) string {
			i += earlier
			last := lastLivePayment(rows, i+1)
			return fmt.Sprintf(`%s;
				INSERT INTO payments.transactions
				VALUES (%d, now(), now(), 1, %[2]d, 100, 'XTS', 'approved', NULL, 'visa', 'fuel', 'US', false, 30);
				UPDATE payments.transactions SET %s, currency = 'XXX' WHERE transaction_id IN (%d, %d)`,
				data.insert("transactions", series(lastLivePayment(rows, i)+1, last-1)), last,
				data.update, oldRow(2*i), oldRow(2*i+1))
		},
	}
}

func lastLivePayment(rows, transactions int64) int64 { return rows + 38*transactions }

// rollupProbe watches a figure that grows by one with each transaction of paymentsLoad.
func rollupProbe(name, query string, pause time.Duration, earlier int64) probe {
	return probe{name, pause, func(int64) string { return fmt.Sprintf("SELECT (%s) - %d", query, earlier) }}
}

func minuteProbe(earlier int64) probe {
	since := time.Now().Add(-12 * time.Hour).Unix()
	query := fmt.Sprintf("SELECT sum(txns) FROM mirror.risk_1m WHERE bucket >= toDateTime(%d) AND currency = 'XTS'", since)
	return rollupProbe("commit to _1m", query, 100*time.Millisecond, earlier)
}

// enoughOldRows fails if the runs would update an old row twice, which the probes could not count.
func enoughOldRows(l *lab, rows int64, loads int) error {
	if needed := 3 * paymentsLoad(rows, 0).transactions(l) * int64(loads); rows < needed {
		return fmt.Errorf("this -duration and -runs need a size of at least %d", needed)
	}
	return nil
}

// rollupFreshness times each commit until the rollup's views show it.
func rollupFreshness(ctx context.Context, l *lab, rows int64) error {
	if err := enoughOldRows(l, rows, l.runs); err != nil {
		return err
	}
	p, err := l.loaded(ctx, paymentsTable(), rows, withRollups)
	if err != nil {
		return err
	}
	var earlier int64
	for range l.runs {
		const today = " FROM mirror.risk_serving WHERE bucket >= yesterday() AND currency = 'XTS'"
		load := paymentsLoad(rows, earlier)
		load.probes = []probe{
			minuteProbe(earlier),
			rollupProbe("commit to _serving, counts", "SELECT sum(txns)"+today, 100*time.Millisecond, earlier),
			rollupProbe("commit to _serving, distinct cards", "SELECT sum(cards)"+today, 500*time.Millisecond, earlier),
			rollupProbe("commit to _1d, old days", "SELECT intDiv(sum(txns), 2) FROM mirror.risk_1d WHERE currency = 'XXX'", 500*time.Millisecond, earlier),
		}
		lags, err := l.observe(ctx, p, load)
		if err != nil {
			return err
		}
		fifth := len(lags[0]) / 5
		l.report.addPercentiles("commit to _1m in the first fifth", waltideName, lags[0][:fifth], 50)
		l.report.addPercentiles("commit to _1m in the last fifth", waltideName, lags[0][4*fifth:], 50)
		earlier += load.transactions(l)
	}
	return l.confirm(ctx, p, paymentsTable(), rows)
}

// rebuild measures what it costs to bring the rollups up to date after a few old rows change.
func rebuild(data dataset) func(context.Context, *lab, int64) error {
	return func(ctx context.Context, l *lab, rows int64) error {
		p, err := l.loaded(ctx, data, rows, withRollups)
		if err != nil {
			return err
		}
		random := rand.New(rand.NewPCG(1, 1))
		for range l.runs {
			for _, changed := range []int{1, 200} {
				var conditions []string
				for range changed {
					conditions = append(conditions, data.whereRow(1+random.Int64N(rows)))
				}
				update := fmt.Sprintf("UPDATE %s.%s SET %s WHERE %s", data.schema, data.tables[0], data.update, strings.Join(conditions, " OR "))
				if err := measureRebuild(ctx, l, p, fmt.Sprint(changed, " changed: "), update); err != nil {
					return err
				}
			}
		}
		return l.confirm(ctx, p, data, rows)
	}
}

func measureRebuild(ctx context.Context, l *lab, p *pipeline, label, update string) error {
	const rowsRead = "SELECT sum(value) FROM system.events WHERE event = 'SelectedRows'"
	before, err := l.begin(ctx, p)
	if err != nil {
		return err
	}
	readBefore, err := p.count(ctx, rowsRead)
	if err != nil {
		return err
	}
	if err := l.onSource(ctx, update); err != nil {
		return err
	}
	elapsed, err := timed(p.wait)
	if err != nil {
		return err
	}
	after, err := p.read()
	if err != nil {
		return err
	}
	readAfter, err := p.count(ctx, rowsRead)
	l.report.add(label+"ms until wait returns", waltideName, milliseconds(elapsed))
	l.report.add(label+"rows read in ClickHouse", waltideName, float64(readAfter-readBefore))
	l.report.add(label+"ClickHouse CPU seconds", waltideName, after.clickHouse.cpuSeconds-before.clickHouse.cpuSeconds)
	return err
}
