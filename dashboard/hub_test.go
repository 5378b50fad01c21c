package dashboard

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/schema"
	"github.com/waltide/waltide/sink"
)

// These tests run on synctest's clock, so they take no time and their counts are exact.

func newTestHub(ctx context.Context) *hub {
	return &hub{ctx: ctx, topics: map[string]*topic{}, describe: func(data any, _ error) message { return message{Data: data} }}
}

func TestAChangeIsPushedAtOnceAndWorkEndsWithTheLastViewer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var feed sink.Feed
		sales := config.TableName{Schema: "public", Table: "sales"}
		publish := func(applied, written uint64) {
			position := sink.Position{Applied: schema.Version{Ordinal: applied}, Written: schema.Version{Ordinal: written}}
			feed.Publish(&sink.State{Checkpoint: sink.Checkpoint{Positions: map[config.TableName]sink.Position{sales: position}}})
			time.Sleep(time.Millisecond)
		}
		publish(1, 1)
		var answers atomic.Int32
		q := question{
			lane: newLane(1), every: time.Minute,
			changes: rowChanges(&feed, sales),
			answer:  func(context.Context) (any, error) { return answers.Add(1), nil },
		}
		viewing, leave := context.WithCancel(t.Context())
		h := newTestHub(t.Context())
		watched, _ := h.watch(viewing, "q", q, make(chan struct{}, 1))
		synctest.Wait()
		publish(2, 1)
		publish(3, 3)
		publish(4, 3)
		if got, delay := h.read(watched); string(*got) != `{"data":2}` || delay > 0 {
			t.Errorf("just after one change to the rows the answer is %s, %s late", *got, delay)
		}

		leave()
		time.Sleep(2 * linger)
		publish(5, 5)
		time.Sleep(time.Hour)
		if answers.Load() != 2 {
			t.Errorf("%d answers were made for nobody", answers.Load()-2)
		}
	})
}

func TestRefreshesTakeAFifthOfTheTimeAndLeaveNoQuestionOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cost, period = 20 * time.Millisecond, 10 * time.Minute
		ctx, end := context.WithCancel(t.Context())
		h, l := newTestHub(ctx), newLane(4)
		var answers [300]atomic.Int64
		for i := range answers {
			_, _ = h.watch(ctx, strconv.Itoa(i), question{lane: l, every: time.Second, answer: func(context.Context) (any, error) {
				time.Sleep(cost)
				return answers[i].Add(1), nil
			}}, make(chan struct{}, 1))
		}
		time.Sleep(period)
		// One round of all the questions takes 30 s, of which each waits 1 s for its time to come.
		if _, delay := h.read(h.topics["0"]); delay.Round(time.Second) != 29*time.Second {
			t.Errorf("pages are told that their updates come %s late", delay)
		}
		end()
		time.Sleep(2 * linger)
		fair := int64(period / (restFactor + 1) / cost / time.Duration(len(answers)))
		for i := range answers {
			if refreshes := answers[i].Load() - 1; refreshes < fair-1 || refreshes > fair+1 {
				t.Fatalf("question %d was refreshed %d times, want about %d", i, refreshes, fair)
			}
		}
	})
}

func TestAFullLaneRefusesAtOnceAndAQueryHasATimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLane(1), time.Now()
		hang := func(ctx context.Context) (any, error) { <-ctx.Done(); return nil, ctx.Err() }
		ended := make(chan error, maxWaiting)
		for range maxWaiting {
			go func() { _, err := l.run(t.Context(), hang); ended <- err }()
		}
		synctest.Wait()
		if _, err := l.run(t.Context(), hang); !errors.Is(err, errBusy) || time.Since(began) > 0 {
			t.Errorf("one query too many gave %v after %s", err, time.Since(began))
		}
		for range maxWaiting {
			if err := <-ended; err == nil || time.Since(began) != queryTimeout {
				t.Fatalf("a query that hangs gave %v after %s", err, time.Since(began))
			}
		}
	})
}
