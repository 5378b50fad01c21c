package demo

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	merchantCount        = 260
	cardCount            = 4000
	authorizationsPerMin = 40
	lateShare            = 0.2 // Of restatements, those that come days later rather than within minutes.
	promptRestatement    = 3 * time.Minute
)

func payments() Model {
	const table = "payments.transactions"
	return Model{
		Name:     "payments",
		Table:    table,
		Defaults: Options{Seed: 1, Days: 14, Rate: 0.7, Restate: 0.06, Reach: 10 * day},
		columns: `
			transaction_id    bigint NOT NULL,
			created_at        timestamptz NOT NULL,
			updated_at        timestamptz NOT NULL,
			merchant_id       bigint NOT NULL,
			card_id           bigint NOT NULL,
			amount_cents      bigint NOT NULL,
			currency          text NOT NULL,
			status            text NOT NULL,
			decline_reason    text,
			card_network      text NOT NULL,
			merchant_category text NOT NULL,
			country           text NOT NULL,
			is_fraud          boolean NOT NULL,
			auth_latency_ms   integer NOT NULL`,
		finish: `
			ALTER TABLE payments.transactions ADD PRIMARY KEY (transaction_id), REPLICA IDENTITY FULL;
			CREATE INDEX ON payments.transactions (created_at)`,
		fill: func(ctx context.Context, tx pgx.Tx, options Options, now time.Time) error {
			return copyRows(ctx, tx, table, newIssuer(options).baseline(now), payment.values)
		},
		lastID:   `SELECT coalesce(max(transaction_id), 0) FROM payments.transactions`,
		arrivals: paymentArrivals,
	}
}

type payment struct {
	id, merchantID, cardID, cents, latencyMS int64
	createdAt, updatedAt                     time.Time
	status, network, category, country       string
	declineReason                            *string
	fraud                                    bool
}

func (p payment) values() []any {
	return []any{
		p.id, p.createdAt, p.updatedAt, p.merchantID, p.cardID, p.cents, "USD", p.status, p.declineReason,
		p.network, p.category, p.country, p.fraud, p.latencyMS,
	}
}

// restatement is a later change to an approved payment, a delay after its authorization.
type restatement struct {
	delay  time.Duration
	status string
	fraud  bool
}

type category struct {
	name      string
	meanCents float64
}

// issuer draws payments among a fixed set of merchants and cards.
type issuer struct {
	options    Options
	categories []category // By merchant.
	countries  []string   // By merchant.
	networks   []string   // By card.
	reasons    shares[string]
}

func newIssuer(options Options) issuer {
	r := newRandom(options.Seed, merchantStream)
	return issuer{
		options: options,
		categories: shares[category]{
			{category{"grocery", 62_00}, 22}, {category{"digital_goods", 24_00}, 18},
			{category{"travel", 540_00}, 14}, {category{"gaming", 18_00}, 12},
			{category{"restaurants", 48_00}, 12}, {category{"electronics", 320_00}, 10},
			{category{"subscription", 14_00}, 7}, {category{"fuel", 55_00}, 5},
		}.deal(r, merchantCount),
		countries: shares[string]{
			{"US", 48}, {"GB", 12}, {"DE", 10}, {"FR", 7}, {"NL", 5}, {"CA", 5}, {"AU", 4}, {"BR", 4}, {"JP", 3}, {"IN", 2},
		}.deal(r, merchantCount),
		networks: cardNetworks().deal(r, cardCount),
		reasons:  shares[string]{{"insufficient_funds", 45}, {"do_not_honor", 28}, {"fraud_suspected", 17}, {"expired_card", 10}},
	}
}

// authorize draws a new payment and the restatements that await it, in order.
func (i issuer) authorize(r random, id int64, at time.Time) (payment, []restatement) {
	merchant, card := r.IntN(merchantCount), r.IntN(cardCount)
	p := payment{
		id: id, createdAt: at, updatedAt: at, status: "approved",
		merchantID: int64(merchant + 1), category: i.categories[merchant].name, country: i.countries[merchant],
		cardID: int64(card + 1), network: i.networks[card],
		cents:     r.logNormal(i.categories[merchant].meanCents, 0.55),
		latencyMS: r.logNormal(38, 0.6),
		fraud:     r.chance(0.004),
	}
	if r.chance(0.16) {
		reason := i.reasons.draw(r)
		p.status, p.declineReason = "declined", &reason
		if reason == "fraud_suspected" {
			p.fraud = r.chance(0.75)
		}
		return p, nil
	}
	if !r.chance(i.options.Restate) {
		return p, nil
	}

	least, most := time.Second, promptRestatement
	if r.chance(lateShare) {
		least, most = minReach, i.options.Reach
	}
	delay := r.between(least, most)
	chargeback := restatement{delay, "chargeback", r.chance(0.62)}
	if r.chance(0.22) {
		return p, []restatement{chargeback}
	}
	refund := restatement{delay, "refunded", p.fraud}
	if r.chance(0.18) {
		chargeback.delay = r.between(delay, most)
		return p, []restatement{refund, chargeback}
	}
	return p, []restatement{refund}
}

// busyness scales the rate of authorizations by the hour and the day. Over a week it averages 1.
func busyness(at time.Time) float64 {
	fromSunday := [...]float64{0.84, 0.96, 0.98, 1.01, 1.04, 1.14, 1.03}
	const busiest = 15 * time.Hour
	sinceBusiest := at.Sub(at.Truncate(day)) - busiest
	return fromSunday[at.Weekday()] * (1 + 0.2*math.Cos(2*math.Pi*sinceBusiest.Seconds()/day.Seconds()))
}

// baseline yields each payment from the first day until now, as it stands now.
func (i issuer) baseline(now time.Time) iter.Seq[payment] {
	return func(yield func(payment) bool) {
		r, at := newRandom(i.options.Seed, baselineStream), i.options.start(now)
		for id := int64(1); ; id++ {
			gap := r.ExpFloat64() / (authorizationsPerMin * busyness(at)) * float64(time.Minute)
			at = at.Add(time.Duration(gap).Truncate(time.Microsecond))
			p, restatements := i.authorize(r, id, at)
			if p.createdAt.After(now) {
				return
			}
			for _, change := range restatements {
				if due := at.Add(change.delay); !due.After(now) {
					p.status, p.fraud, p.updatedAt = change.status, change.fraud, due
				}
			}
			if !yield(p) {
				return
			}
		}
	}
}
