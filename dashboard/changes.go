package dashboard

import (
	"context"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/rollup"
	"github.com/waltide/waltide/sink"
)

// A changeWatcher notes how things stand. The function that it returns waits for a change since then,
// and reports false if its context ends first.
type changeWatcher func() func(context.Context) bool

func rollupChanges(worker *rollup.Worker) changeWatcher {
	return func() func(context.Context) bool {
		changed := worker.Changed()
		return func(ctx context.Context) bool { return await(ctx, changed) }
	}
}

// rowChanges passes over the states that only move positions, or concern other tables.
func rowChanges(feed *sink.Feed, table config.TableName) changeWatcher {
	return func() func(context.Context) bool {
		before, changed := feed.Latest()
		return func(ctx context.Context) bool {
			for await(ctx, changed) {
				var now *sink.State
				if now, changed = feed.Latest(); before == nil || now == nil ||
					now.Positions[table].Written != before.Positions[table].Written || now.Mirrors[table].Epoch != before.Mirrors[table].Epoch {
					return true
				}
			}
			return false
		}
	}
}

func await(ctx context.Context, closed <-chan struct{}) bool {
	select {
	case <-closed:
		return true
	case <-ctx.Done():
		return false
	}
}
