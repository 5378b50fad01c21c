package demo

import (
	"fmt"
	"time"
)

const (
	maxRate  = 20_000
	maxDays  = 700 // The merchants' copy keeps 24 months.
	maxRows  = 200_000_000
	minReach = day
	day      = 24 * time.Hour
)

// Options steer a generator. The same options and clock give the same rows.
type Options struct {
	Seed uint64 `json:"seed"`
	// Days is how many whole days the baseline has before today.
	Days int `json:"days"`
	// Rows is the size of the merchants' baseline.
	Rows int64 `json:"rows"`
	// Rate is the number of new rows a second in live traffic.
	Rate float64 `json:"-"`
	// Restate is the share of approvals that are later refunded or charged back.
	Restate float64 `json:"restate"`
	// Reach is the greatest age of a payment when it is restated.
	Reach time.Duration `json:"reach"`
}

// Validate reports the first option that is out of range, by the name of its flag.
func (o Options) Validate() error {
	switch {
	case o.Days < 0 || o.Days > maxDays:
		return fmt.Errorf("--days is %d; give 0 to %d", o.Days, maxDays)
	case o.Rows < 0 || o.Rows > maxRows:
		return fmt.Errorf("--rows is %d; give 0 to %d", o.Rows, maxRows)
	case !(o.Rate >= 0 && o.Rate <= maxRate):
		return fmt.Errorf("--rate is %v; give 0 to %d rows a second", o.Rate, maxRate)
	case !(o.Restate >= 0 && o.Restate <= 1):
		return fmt.Errorf("--restate is %v; give a share from 0 to 1, such as 0.06", o.Restate)
	case o.Restate > 0 && (o.Reach < minReach || o.Reach > maxDays*day):
		return fmt.Errorf("--reach is %v; give 24h to %dh", o.Reach, maxDays*24)
	}
	return nil
}

// SameBaseline reports whether two sets of options differ at most in their live traffic.
func (o Options) SameBaseline(other Options) bool {
	o.Rate = other.Rate
	return o == other
}

// start returns the midnight, in UTC, at which the baseline begins.
func (o Options) start(now time.Time) time.Time {
	return now.UTC().Truncate(day).AddDate(0, 0, -o.Days)
}
