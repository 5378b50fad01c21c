package demo

import (
	"context"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
)

// SettlingMerchants is the number of merchants in the merchants model. Their ids start at 1, the largest first.
const SettlingMerchants = 2000

const (
	insertSettlement = `INSERT INTO payments.settlements VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`
	finishSettlement = `UPDATE payments.settlements SET status = $3, processed_at = $4 WHERE transaction_id = $1 AND created_at = $2`
)

func merchants() Model {
	const table = "payments.settlements"
	return Model{
		Name:     "merchants",
		Table:    table,
		Defaults: Options{Seed: 1, Days: 35, Rows: 1_000_000, Rate: 5},
		columns: `
			transaction_id text NOT NULL,
			merchant_id    bigint NOT NULL,
			amount_cents   bigint NOT NULL,
			currency       text NOT NULL,
			status         text NOT NULL,
			payment_method text NOT NULL,
			card_network   text,
			country_code   char(2) NOT NULL,
			created_at     timestamptz NOT NULL,
			processed_at   timestamptz NOT NULL`,
		finish: `ALTER TABLE payments.settlements ADD PRIMARY KEY (transaction_id)`,
		fill: func(ctx context.Context, tx pgx.Tx, options Options, now time.Time) error {
			return copyRows(ctx, tx, table, newAcquirer(options).baseline(now), settlement.values)
		},
		lastID:   `SELECT coalesce(substr(max(transaction_id), 5)::bigint, 0) FROM payments.settlements`,
		arrivals: func(options Options) arrival { return newAcquirer(options).arrive },
	}
}

type settlement struct {
	id, status, method     string
	merchantID, minorUnits int64
	market                 market
	network                *string
	createdAt, processedAt time.Time
}

func (s settlement) values() []any {
	return []any{
		s.id, s.merchantID, s.minorUnits, s.market.currency, s.status, s.method, s.network, s.market.country,
		s.createdAt, s.processedAt,
	}
}

type market struct {
	country, currency string
	meanMinorUnits    float64
}

// acquirer draws settlements among a fixed set of merchants.
type acquirer struct {
	options           Options
	markets           shares[market]
	homes             []market // By merchant.
	methods, networks shares[string]
}

func newAcquirer(options Options) acquirer {
	markets := shares[market]{
		{market{"US", "USD", 68_00}, 42}, {market{"GB", "GBP", 52_00}, 16}, {market{"DE", "EUR", 61_00}, 14},
		{market{"FR", "EUR", 58_00}, 10}, {market{"JP", "JPY", 7400}, 10}, {market{"BR", "BRL", 190_00}, 8},
	}
	return acquirer{
		options:  options,
		markets:  markets,
		homes:    markets.deal(newRandom(options.Seed, merchantStream), SettlingMerchants),
		methods:  shares[string]{{"card", 68}, {"wallet", 20}, {"bank_transfer", 12}},
		networks: cardNetworks(),
	}
}

// settle draws a settlement as it stands once it is finished.
func (a acquirer) settle(r random, id int64, at time.Time) settlement {
	// Zipf's law: the nth merchant has about 1/n of the first one's payments.
	merchant := min(int(math.Pow(SettlingMerchants+1, r.Float64())), SettlingMerchants)
	s := settlement{
		id: fmt.Sprintf("txn_%012d", id), merchantID: int64(merchant), market: a.homes[merchant-1],
		status: "settled", method: a.methods.draw(r),
		createdAt: at, processedAt: at.Add(r.between(time.Second, 20*time.Second)),
	}
	if r.chance(0.25) {
		s.market = a.markets.draw(r)
	}
	s.minorUnits = r.logNormal(s.market.meanMinorUnits, 0.8)
	if s.method != "bank_transfer" {
		network := a.networks.draw(r)
		s.network = &network
	}
	if r.chance(0.03 + 0.01*float64(merchant%7)) {
		s.status = "failed"
	}
	return s
}

// baseline yields finished settlements, spread evenly from the first day until now.
func (a acquirer) baseline(now time.Time) iter.Seq[settlement] {
	return func(yield func(settlement) bool) {
		r, start := newRandom(a.options.Seed, baselineStream), a.options.start(now)
		gap := float64(now.Sub(start)) / float64(a.options.Rows)
		for i := range a.options.Rows {
			s := a.settle(r, i+1, start.Add(time.Duration(float64(i)*gap)).Truncate(time.Microsecond))
			if s.processedAt.After(now) {
				s.processedAt = now
			}
			if !yield(s) {
				return
			}
		}
	}
}

func (a acquirer) arrive(r random, id int64, at time.Time) []write {
	finished := a.settle(r, id, at)
	pending := finished
	pending.status, pending.processedAt = "pending", at
	return []write{
		{at, insertSettlement, pending.values()},
		{finished.processedAt, finishSettlement, []any{finished.id, at, finished.status, finished.processedAt}},
	}
}
