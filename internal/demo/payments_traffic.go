package demo

import "time"

const (
	insertPayment = `INSERT INTO payments.transactions VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`

	// Later writes name a payment by its time as well as its id, which a reset gives to another payment.
	thatPayment    = ` WHERE transaction_id = $1 AND created_at = $2`
	restatePayment = `UPDATE payments.transactions SET status = $3, is_fraud = $4, updated_at = $5` + thatPayment
	recategorize   = `UPDATE payments.transactions SET merchant_category = $3, updated_at = $4` + thatPayment
	deletePayment  = `DELETE FROM payments.transactions` + thatPayment
	restateOldOne  = `
		UPDATE payments.transactions SET status = $2, is_fraud = $3, updated_at = $4
		WHERE transaction_id = (
			SELECT transaction_id FROM payments.transactions
			WHERE created_at >= $1 AND status = 'approved' ORDER BY created_at LIMIT 1)`
	correctionShare = 0.002 // Of live payments, those deleted, and those moved to another category.
)

func paymentArrivals(options Options) arrival {
	issuer := newIssuer(options)
	opened := options.Restate == 0
	return func(r random, id int64, at time.Time) []write {
		p, restatements := issuer.authorize(r, id, at)
		if !opened && p.status == "approved" {
			// Chance would take minutes to show a payment's whole life and a reopened day, so the first one shows both.
			opened = true
			restatements = []restatement{
				{3 * time.Second, "refunded", p.fraud}, {8 * time.Second, "chargeback", true}, {minReach, "chargeback", true},
			}
		}

		writes := []write{{at, insertPayment, p.values()}}
		for _, change := range restatements {
			if change.delay >= minReach {
				// Nobody keeps a demo up for days, so this one falls now, on a payment of that age.
				return append(writes, write{at, restateOldOne, []any{at.Add(-change.delay), change.status, change.fraud, at}})
			}
			due := at.Add(change.delay)
			writes = append(writes, write{due, restatePayment, []any{id, at, change.status, change.fraud, due}})
		}
		due := at.Add(r.between(time.Second, promptRestatement))
		switch {
		case r.chance(correctionShare):
			writes = append(writes, write{due, deletePayment, []any{id, at}})
		case r.chance(correctionShare):
			other := issuer.categories[r.IntN(merchantCount)].name
			writes = append(writes, write{due, recategorize, []any{id, at, other, due}})
		}
		return writes
	}
}
