package demo

import (
	"math"
	"math/rand/v2"
	"time"
)

// Each use of a seed has a stream of its own, so that one's draws do not shift another's.
const (
	merchantStream uint64 = iota
	baselineStream
	trafficStream
)

type random struct{ *rand.Rand }

func newRandom(seed, stream uint64) random { return random{rand.New(rand.NewPCG(seed, stream))} }

func (r random) chance(probability float64) bool { return r.Float64() < probability }

// logNormal draws a positive whole number from a distribution with that mean.
func (r random) logNormal(mean, sigma float64) int64 {
	return max(1, int64(math.Round(mean*math.Exp(sigma*r.NormFloat64()-sigma*sigma/2))))
}

// between draws a duration in whole microseconds, which is all that PostgreSQL keeps.
func (r random) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(r.Float64()*float64(most-least))).Truncate(time.Microsecond)
}

// shares is a distribution over a few values, whose percentages add up to 100.
type shares[T any] []struct {
	value   T
	percent float64
}

func (s shares[T]) draw(r random) T { return s.at(r.Float64()) }

// at returns the value at a quantile.
func (s shares[T]) at(quantile float64) T {
	left := quantile * 100
	for _, share := range s {
		if left -= share.percent; left < 0 {
			return share.value
		}
	}
	return s[len(s)-1].value
}

// deal returns n values in random order, as near to their shares as n allows.
func (s shares[T]) deal(r random, n int) []T {
	values := make([]T, n)
	for i, place := range r.Perm(n) {
		values[place] = s.at((float64(i) + 0.5) / float64(n))
	}
	return values
}

func cardNetworks() shares[string] {
	return shares[string]{{"visa", 45}, {"mastercard", 32}, {"amex", 15}, {"discover", 8}}
}
