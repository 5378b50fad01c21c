package dashboard

import (
	"context"
	"sync"
	"time"

	"github.com/waltide/waltide/internal/status"
)

const (
	statusShelfLife = 200 * time.Millisecond
	// statusTimeout is below the 10 s after which Prometheus gives up on a scrape.
	statusTimeout = 8 * time.Second
)

// sharedStatus lets any number of pages, scripts and scrapes cost the databases one reading at a time.
type sharedStatus struct {
	read func(context.Context) *status.Status

	mu     sync.Mutex
	latest *status.Status
	readAt time.Time
}

// get takes the server's context: a reading serves others too, so no single request may cancel it.
func (s *sharedStatus) get(ctx context.Context) *status.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.readAt) > statusShelfLife {
		ctx, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		s.latest = s.read(ctx)
		s.readAt = time.Now()
	}
	return s.latest
}
