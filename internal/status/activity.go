package status

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const recentEvents = 50

// Activity is what only the running process knows. The zero value is ready for use.
type Activity struct {
	mu  sync.Mutex
	now Counters
}

// Counters is a copy of the activity. Counts start with the process.
type Counters struct {
	// Changes and SnapshotRows count by source table.
	Changes      map[string]uint64
	SnapshotRows map[string]uint64
	Batches      uint64
	Reconnects   uint64
	// OldestPending is the commit time of the oldest change received and not yet visible, or zero.
	OldestPending time.Time
	// Outage is the passing fault that is being retried, since OutageSince, or "".
	Outage      string
	OutageSince time.Time
	// Standby is true while another process holds the pipeline's lock.
	Standby bool
	// Recent holds the latest changes, newest first.
	Recent []Event
}

// Event is one change that has become visible.
type Event struct {
	Table string `json:"table"`
	// Op is INSERT, UPDATE or DELETE.
	Op string `json:"op"`
	// Key is the key's text, hashed where its column is.
	Key         string    `json:"key"`
	CommittedAt time.Time `json:"committed_at"`
	VisibleAt   time.Time `json:"visible_at"`
}

// Update changes the counters under the lock.
func (a *Activity) Update(change func(*Counters)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.now.Changes == nil {
		a.now.Changes, a.now.SnapshotRows = map[string]uint64{}, map[string]uint64{}
	}
	change(&a.now)
	a.now.Recent = a.now.Recent[:min(len(a.now.Recent), recentEvents)]
}

// Counters returns a copy.
func (a *Activity) Counters() Counters {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.now
	now.Changes, now.SnapshotRows, now.Recent = maps.Clone(now.Changes), maps.Clone(now.SnapshotRows), slices.Clone(now.Recent)
	return now
}
