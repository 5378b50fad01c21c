package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.uber.org/zap"

	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/internal/status"
)

func isFinal(err error) bool { return errors.As(err, &halt{}) || errors.As(err, &refusal{}) }

// retry repeats an operation, with a capped backoff, until it succeeds, halts or ctx ends.
func retry(ctx context.Context, operation func() error, notify backoff.Notify) error {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(3*time.Second), backoff.WithMaxElapsedTime(0))
	return backoff.RetryNotify(func() error {
		started := time.Now()
		err := operation()
		if time.Since(started) > 10*time.Second {
			pauses.Reset()
		}
		if isFinal(err) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(pauses, ctx), notify)
}

// persist is retry for the mirror itself: each failure is an outage, which shows in status and the metrics.
func (p *Pipeline) persist(ctx context.Context, operation func() error) error {
	var logged time.Time
	return retry(ctx, operation, func(err error, pause time.Duration) {
		cause, isNew := fault.Of(err).Cause, false
		p.Activity.Update(func(c *status.Counters) {
			if c.Outage == "" {
				c.OutageSince = time.Now()
			}
			isNew, c.Outage = c.Outage != cause, cause
			c.Reconnects++
		})
		if isNew || time.Since(logged) > 30*time.Second {
			logged = time.Now()
			p.Log.Warn("interrupted; trying again", zap.String("cause", cause), zap.Duration("in", pause))
		}
	})
}
