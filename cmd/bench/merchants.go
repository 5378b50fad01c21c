//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/waltide/waltide/internal/demo"
)

// merchantQueries times the merchant page's three questions beside 5,000 inserts a second.
func merchantQueries(ctx context.Context, l *lab, rows int64) error {
	const perTransaction = 5000 / insertLoadRate
	data := settlementsTable()
	p, err := l.loaded(ctx, data, rows)
	if err != nil {
		return err
	}
	throughAPI := func(ctx context.Context, random *rand.Rand, merchant int) error {
		widget := pick(random, []string{"measures=revenue_cents&grain=hour", "measures=volume_cents&grain=day", "measures=success_rate&grain=day"})
		return p.get(ctx, fmt.Sprintf("query?range=30d&by=currency&f.merchant_id=%d&%s", merchant, widget))
	}
	inPlainSQL := func(ctx context.Context, random *rand.Rand, merchant int) error {
		selectList := pick(random, []string{
			"toStartOfHour(created_at) AS bucket, sumIf(amount_cents, status = 'settled')",
			"toDate(created_at) AS bucket, sum(amount_cents)",
			"toDate(created_at) AS bucket, countIf(status = 'settled') / count()",
		})
		_, err := p.db.ExecContext(ctx, fmt.Sprintf(`
			SELECT currency, %s FROM mirror.settlements
			WHERE merchant_id = %d AND created_at >= now() - INTERVAL 30 DAY GROUP BY currency, bucket ORDER BY bucket`, selectList, merchant))
		return err
	}
	var questions []question
	for _, way := range []struct {
		name string
		ask  func(context.Context, *rand.Rand, int) error
	}{{"API", throughAPI}, {"plain SQL", inPlainSQL}} {
		questions = append(questions,
			question{way.name + ", any merchant", func(ctx context.Context, random *rand.Rand) error {
				return way.ask(ctx, random, 1+random.IntN(demo.SettlingMerchants))
			}},
			question{way.name + ", the largest", func(ctx context.Context, random *rand.Rand) error { return way.ask(ctx, random, 1) }})
	}

	for run := range l.runs {
		load := insertLoad(data, rows, perTransaction)
		load.meanwhile = l.askers(run, questions)
		if _, err := l.observe(ctx, p, load); err != nil {
			return err
		}
		rows += load.transactions(l) * perTransaction
	}
	return l.confirm(ctx, p, data, rows)
}
