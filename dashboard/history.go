package dashboard

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/waltide/waltide/internal/status"
)

const (
	sampleInterval = 2 * time.Second
	// keptSamples make half an hour. Prometheus is the place for longer.
	keptSamples = 900
)

// sample describes the interval that ended at At.
type sample struct {
	At               time.Time `json:"at"`
	LagSeconds       float64   `json:"lag_seconds"`
	ChangesPerSecond float64   `json:"changes_per_second"`
	CopiedPerSecond  float64   `json:"copied_per_second"`
}

// history samples the process's own counters, which costs neither database anything.
type history struct {
	mu      sync.Mutex
	samples []sample
}

func (h *history) record(ctx context.Context, activity *status.Activity) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	before, since := activity.Counters(), time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		after, now := activity.Counters(), time.Now()
		h.mu.Lock()
		h.samples = append(h.samples[max(0, len(h.samples)+1-keptSamples):], sampleBetween(before, after, since, now))
		h.mu.Unlock()
		before, since = after, now
	}
}

func (h *history) recent() []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]sample{}, h.samples...)
}

func sampleBetween(before, after status.Counters, since, now time.Time) sample {
	rate := func(earlier, later map[string]uint64) (perSecond float64) {
		for table, count := range later {
			perSecond += float64(count-earlier[table]) / now.Sub(since).Seconds()
		}
		return perSecond
	}
	// A look at what is pending would miss nearly every wait of a stream that keeps up.
	waits := []time.Duration{0}
	if !after.OldestPending.IsZero() {
		waits = append(waits, now.Sub(after.OldestPending))
	}
	for _, event := range after.Recent {
		if event.VisibleAt.After(since) {
			waits = append(waits, event.VisibleAt.Sub(event.CommittedAt))
		}
	}
	return sample{
		At: now.Truncate(time.Second), LagSeconds: slices.Max(waits).Round(time.Millisecond).Seconds(),
		ChangesPerSecond: rate(before.Changes, after.Changes), CopiedPerSecond: rate(before.SnapshotRows, after.SnapshotRows),
	}
}
