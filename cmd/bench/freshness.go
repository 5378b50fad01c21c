//go:build linux

package main

import (
	"context"
	"fmt"
	"time"
)

// freshness times each commit until a query sees it, beside a steady rate of inserts.
func freshness(ctx context.Context, l *lab, rate int64) error {
	const existing, transactionsPerSecond = 100_000, 100
	data, perTransaction := paymentsTable(), max(1, rate/transactionsPerSecond)
	if err := data.create(ctx, l, existing, existing); err != nil {
		return err
	}
	contenders, err := l.contenders(data, namesOnly, true)
	if err != nil {
		return err
	}
	for _, c := range contenders {
		if _, err := l.launch(ctx, c); err != nil {
			return err
		}
		if err := l.confirm(ctx, c, data, existing); err != nil {
			return err
		}
		lastRow := func(transactions int64) int64 { return existing + transactions*perTransaction }
		load := liveLoad{
			perSecond:   transactionsPerSecond,
			transaction: func(i int64) string { return data.insert("transactions", series(lastRow(i)+1, lastRow(i+1))) },
			probes: []probe{{"commit to visible", 5 * time.Millisecond, func(seen int64) string {
				return fmt.Sprintf("SELECT intDiv(maxOrNull(transaction_id) - %d, %d) FROM mirror.transactions WHERE transaction_id > %d",
					existing, perTransaction, lastRow(seen))
			}}},
		}
		if _, err := l.observe(ctx, c, load); err != nil {
			return err
		}
		if err := l.confirm(ctx, c, data, lastRow(load.transactions(l))); err != nil {
			return err
		}
		if err := retire(c); err != nil {
			return err
		}
		err := l.onSource(ctx, fmt.Sprint("DELETE FROM payments.transactions WHERE transaction_id > ", existing), "VACUUM", "CHECKPOINT")
		if err != nil {
			return err
		}
	}
	return nil
}
