package demo

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func testClock() time.Time { return time.Date(2026, 3, 9, 13, 30, 0, 0, time.UTC) }

// near fails unless got is within a relative tolerance of want. The seeds are fixed, so it cannot fail by chance.
func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= want*tolerance) {
		t.Errorf("%s is %.4g, want %.4g within %.0f%%", what, got, want, tolerance*100)
	}
}

func hourOfTraffic(model Model, options Options) []write {
	var writes []write
	var lastID int64
	traffic := newTraffic(model, options, testClock())
	for elapsed := tick; elapsed <= time.Hour; elapsed += tick {
		for _, w := range traffic.until(testClock().Add(elapsed), lastID) {
			if strings.HasPrefix(w.sql, "INSERT") {
				lastID++
			}
			writes = append(writes, w)
		}
	}
	return writes
}

func TestRowsFollowFromSeedAndClock(t *testing.T) {
	generators := map[string]func(Options) any{
		"payments":          func(o Options) any { return slices.Collect(newIssuer(o).baseline(testClock())) },
		"merchants":         func(o Options) any { return slices.Collect(newAcquirer(o).baseline(testClock())) },
		"payments traffic":  func(o Options) any { return hourOfTraffic(payments(), o) },
		"merchants traffic": func(o Options) any { return hourOfTraffic(merchants(), o) },
	}
	options := Options{Seed: 7, Rows: 1000, Rate: 1, Restate: 0.06, Reach: day}
	reseeded := options
	reseeded.Seed++
	for name, generate := range generators {
		if !reflect.DeepEqual(generate(options), generate(options)) {
			t.Errorf("%s: one seed gave different rows", name)
		}
		if reflect.DeepEqual(generate(options), generate(reseeded)) {
			t.Errorf("%s: two seeds gave the same rows", name)
		}
	}
}

func TestPaymentsBaselineHasTheDocumentedShape(t *testing.T) {
	count, cents := map[string]float64{}, map[string]float64{}
	merchants, cards := map[int64][2]string{}, map[int64]bool{}
	var all, latency float64
	for p := range newIssuer(payments().Defaults).baseline(testClock()) {
		all++
		latency += float64(p.latencyMS)
		cents[p.category] += float64(p.cents)
		cards[p.cardID] = true
		for _, value := range []string{p.status, p.network, p.category, p.country} {
			count[value]++
		}
		outcome := p.status
		if p.declineReason != nil {
			outcome = *p.declineReason
			count[outcome]++
		}
		if p.fraud {
			count["fraud in "+outcome]++
		}
		traits := [2]string{p.category, p.country}
		if earlier, seen := merchants[p.merchantID]; seen && earlier != traits {
			t.Fatalf("merchant %d is both %v and %v", p.merchantID, earlier, traits)
		}
		merchants[p.merchantID] = traits
		if p.updatedAt.Before(p.createdAt) || p.updatedAt.After(testClock()) || (p.declineReason != nil) != (p.status == "declined") {
			t.Fatalf("impossible payment %+v", p)
		}
	}

	near(t, "the number of payments", all, (14*24+13.5)*60*40, 0.01)
	near(t, "the number of merchants", float64(len(merchants)), 260, 0)
	near(t, "the number of cards", float64(len(cards)), 4000, 0)
	near(t, "the mean latency", latency/all, 38, 0.01)
	for value, percent := range map[string]float64{
		"declined": 16, "visa": 45, "mastercard": 32, "amex": 15, "discover": 8,
		"grocery": 22, "travel": 14, "fuel": 5, "US": 48, "GB": 12, "IN": 2,
	} {
		near(t, "the percentage of "+value, 100*count[value]/all, percent, 0.05)
	}
	for reason, percent := range map[string]float64{"insufficient_funds": 45, "do_not_honor": 28, "fraud_suspected": 17, "expired_card": 10} {
		near(t, "the percentage of "+reason, 100*count[reason]/count["declined"], percent, 0.03)
	}
	for category, dollars := range map[string]float64{"grocery": 62, "travel": 540, "subscription": 14} {
		near(t, "the mean of "+category, cents[category]/count[category]/100, dollars, 0.02)
	}
	for outcome, share := range map[string]float64{"fraud_suspected": 0.75, "chargeback": 0.62, "approved": 0.004} {
		near(t, "fraud in "+outcome, count["fraud in "+outcome]/count[outcome], share, 0.05)
	}
	// Some of the late restatements are still to come, so the baseline falls a little short of 6%.
	restated := count["refunded"] + count["chargeback"]
	near(t, "the share restated", restated/(restated+count["approved"]), 0.056, 0.05)
	near(t, "the share of those charged back", count["chargeback"]/restated, 0.22+0.78*0.18, 0.05)
}

func TestPaymentsTrafficKeepsItsRateAndMakesEveryKindOfChange(t *testing.T) {
	options := payments().Defaults
	options.Rate = 10
	writes := hourOfTraffic(payments(), options)
	if !slices.IsSortedFunc(writes, func(a, b write) int { return a.at.Compare(b.at) }) {
		t.Error("writes are out of order")
	}
	count := map[string]float64{}
	for _, w := range writes {
		count[w.sql]++
	}
	near(t, "inserts", count[insertPayment], 36000, 0.02)
	near(t, "prompt restatements", count[restatePayment], 36000*0.84*0.06*0.8*1.14, 0.1)
	near(t, "late restatements", count[restateOldOne], 36000*0.84*0.06*0.2, 0.15)
	near(t, "deletes", count[deletePayment], 72, 0.35)
	near(t, "changes of category", count[recategorize], 72, 0.35)
}

func TestTrafficDoesNotMakeUpForAPause(t *testing.T) {
	traffic := newTraffic(merchants(), Options{Rate: 1000}, testClock())
	near(t, "writes after an hour's pause", float64(len(traffic.until(testClock().Add(time.Hour), 0))), 1000, 0.15)
}

func TestMerchantsAreSkewed(t *testing.T) {
	options := merchants().Defaults
	options.Rows = 100_000
	var all, largestTen float64
	currencies := map[string]bool{}
	for s := range newAcquirer(options).baseline(testClock()) {
		all++
		if s.merchantID <= 10 {
			largestTen++
		}
		currencies[s.market.currency] = true
		if s.processedAt.Before(s.createdAt) || s.processedAt.After(testClock()) {
			t.Fatalf("impossible settlement %+v", s)
		}
	}
	near(t, "the number of rows", all, 100_000, 0)
	near(t, "the ten largest merchants' share", largestTen/all, 0.315, 0.03)
	near(t, "the number of currencies", float64(len(currencies)), 5, 0)
}

func TestOptionsOutOfRangeNameTheirFlag(t *testing.T) {
	for _, model := range Models() {
		if err := model.Defaults.Validate(); err != nil {
			t.Errorf("%s: %v", model.Name, err)
		}
	}
	for flag, options := range map[string]Options{
		"--days": {Days: -1}, "--rows": {Rows: maxRows + 1}, "--rate": {Rate: math.NaN()},
		"--restate": {Restate: 6}, "--reach": {Restate: 0.1, Reach: time.Hour},
	} {
		if err := options.Validate(); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%+v: got %v, want an error about %s", options, err, flag)
		}
	}
}
