package dashboard

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"
	"time"
)

const (
	maxTopics = 10_000
	// linger keeps a topic while a page reconnects to change its other questions.
	linger = 2 * time.Second
	// Under steady changes an answer is refreshed once a second; after a quiet spell, several times at once.
	refreshInterval = time.Second
	refreshBurst    = 8 * refreshInterval
)

// hub keeps the answers to watched questions up to date. All viewers of a question share one topic, and so
// one query. With no viewers there are no topics, and no work.
type hub struct {
	ctx context.Context
	// describe turns an answer or its failure into what a page receives.
	describe func(data any, err error) message

	mu     sync.Mutex
	topics map[string]*topic
}

type topic struct {
	stop context.CancelFunc
	// The hub's lock guards the rest.
	holders int
	viewers map[chan<- struct{}]bool
	latest  *json.RawMessage
	// due is since when a refresh has been waiting for its turn, or zero. waited is how long the last one did.
	due    time.Time
	waited time.Duration
}

// watch signals each new answer to the question, whose key names it uniquely, until ctx ends.
func (h *hub) watch(ctx context.Context, key string, q question, signal chan<- struct{}) (*topic, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.topics[key]
	if t == nil {
		if len(h.topics) >= maxTopics {
			return nil, errBusy
		}
		life, stop := context.WithCancel(h.ctx)
		t = &topic{stop: stop, viewers: map[chan<- struct{}]bool{}}
		h.topics[key] = t
		go h.keepFresh(life, t, q)
	}
	t.holders++
	t.viewers[signal] = true
	context.AfterFunc(ctx, func() {
		time.AfterFunc(linger, func() { h.release(key, t, signal) })
	})
	return t, nil
}

// read gives a topic's latest answer, nil before the first, and how much later than the data its refreshes come.
func (h *hub) read(t *topic) (answer *json.RawMessage, delay time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !t.due.IsZero() {
		delay = time.Since(t.due)
	}
	return t.latest, max(delay, t.waited)
}

// queue notes that a topic has begun or ceased to wait for a refresh.
func (h *hub) queue(t *topic, waiting bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if waiting {
		t.due = time.Now()
	} else if !t.due.IsZero() {
		t.due, t.waited = time.Time{}, time.Since(t.due)
	}
}

func (h *hub) release(key string, t *topic, signal chan<- struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(t.viewers, signal)
	if t.holders--; t.holders == 0 {
		t.stop()
		delete(h.topics, key)
	}
}

func (h *hub) keepFresh(ctx context.Context, t *topic, q question) {
	pace := pacer{allowance: refreshBurst}
	for ask := q.lane.run; ctx.Err() == nil; ask = q.lane.refresh {
		var awaitChange func(context.Context) bool
		data, err := ask(ctx, func(ctx context.Context) (any, error) {
			h.queue(t, false)
			// Begun before the query, so that a change during it is not missed.
			if q.changes != nil {
				awaitChange = q.changes()
			}
			return q.answer(ctx)
		})
		if ctx.Err() != nil {
			return
		}
		answer, every := h.describe(data, err), q.every
		if h.publish(t, answer); answer.Waiting {
			every = refreshInterval
		}
		quiet, end := context.WithTimeout(ctx, every)
		if awaitChange != nil && awaitChange(quiet) {
			pace.wait(ctx)
			pace.charge(refreshInterval)
		} else {
			<-quiet.Done()
		}
		end()
		h.queue(t, true)
	}
}

func (h *hub) publish(t *topic, m message) {
	encoded, err := json.Marshal(m)
	if err != nil {
		encoded, _ = json.Marshal(h.describe(nil, err))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.latest != nil && bytes.Equal(*t.latest, encoded) {
		return
	}
	t.latest = (*json.RawMessage)(&encoded)
	for viewer := range t.viewers {
		select {
		case viewer <- struct{}{}:
		default: // It has yet to collect the last one, and will find this.
		}
	}
}
