package rollup

import (
	"context"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/sink"
)

// Worker keeps every rollup of a pipeline up to date.
type Worker struct {
	store *sink.Store
	cfg   *config.Config
	log   *zap.Logger

	mu      sync.Mutex
	changed chan struct{}
}

// NewWorker returns a worker that has not started.
func NewWorker(store *sink.Store, cfg *config.Config, log *zap.Logger) *Worker {
	return &Worker{store: store, cfg: cfg, log: log, changed: make(chan struct{})}
}

// Run follows the feed until ctx ends or ClickHouse fails, and may then be called again. The caller must be the
// pipeline's one writer. A rollup that cannot be computed is reported in its Progress, and the others go on.
func (w *Worker) Run(ctx context.Context, feed *sink.Feed) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range w.cfg.Rollups {
		t := &tracker{store: w.store, feed: feed, rollup: r, log: w.log.With(zap.String("rollup", r.Name)), announce: w.announce}
		group.Go(func() error { return t.run(ctx) })
	}
	<-ctx.Done()
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Changed returns a channel that is closed when the views of some rollup next change.
func (w *Worker) Changed() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.changed
}

func (w *Worker) announce() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.changed)
	w.changed = make(chan struct{})
}
