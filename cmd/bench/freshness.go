//go:build linux

package main

import (
	"context"
	"fmt"
	"time"
)

const insertLoadRate = 100 // Transactions a second.

// insertLoad adds rows after the existing ones.
func insertLoad(data dataset, existing, perTransaction int64) liveLoad {
	return liveLoad{perSecond: insertLoadRate, transaction: func(i int64) string {
		return data.insert(data.tables[0], series(existing+i*perTransaction+1, existing+(i+1)*perTransaction))
	}}
}

// insertProbe watches the payments' view for rows after the existing ones. newRows may narrow the search to them.
func insertProbe(name, newRows string, existing, perTransaction int64) probe {
	return probe{name, 5 * time.Millisecond, func(seen int64) string {
		return fmt.Sprintf("SELECT intDiv(maxOrNull(transaction_id) - %d, %d) FROM mirror.transactions WHERE transaction_id > %d AND %s",
			existing, perTransaction, existing+seen*perTransaction, newRows)
	}}
}

// freshness times each commit until a query sees it, beside a steady rate of inserts.
func freshness(ctx context.Context, l *lab, rate int64) error {
	const existing = 100_000
	data, perTransaction := paymentsTable(), max(1, rate/insertLoadRate)
	if err := data.create(ctx, l, existing, existing); err != nil {
		return err
	}
	contenders, err := l.contenders(data, false, true)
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
		load := insertLoad(data, existing, perTransaction)
		load.probes = []probe{insertProbe("commit to visible", "true", existing, perTransaction)}
		if _, err := l.observe(ctx, c, load); err != nil {
			return err
		}
		if err := l.confirm(ctx, c, data, existing+load.transactions(l)*perTransaction); err != nil {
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
