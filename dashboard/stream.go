package dashboard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/waltide/waltide/internal/fault"
)

const (
	maxViewers   = 1000
	maxWatches   = 500
	maxBodyBytes = 1 << 20
	heartbeat    = 5 * time.Second
	// A viewer that takes nothing for this long is dropped.
	writeTimeout = 20 * time.Second
)

// serveStream sends server-sent events: the answer to each `watch` parameter now, and again whenever it changes.
func (s *server) serveStream(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	if err := r.ParseForm(); err != nil || len(r.Form["watch"]) > maxWatches {
		s.fail(w, fault.New("the questions are malformed, more than %d, or over 1 MiB", maxWatches).
			WithFix("send each as a URL-encoded watch parameter, such as watch=status"))
		return
	}
	defer s.viewers.Add(-1)
	if s.viewers.Add(1) > maxViewers {
		s.fail(w, errBusy)
		return
	}

	signal := make(chan struct{}, 1)
	topics := make([]*topic, len(r.Form["watch"]))
	for i, path := range r.Form["watch"] {
		var err error
		key, q := s.watched(path)
		if topics[i], err = s.hub.watch(r.Context(), key, q, signal); err != nil {
			s.fail(w, err)
			return
		}
	}

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold the events back.
	control := http.NewResponseController(w)
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	sent := make([]*json.RawMessage, len(topics))
	for greet := true; ; {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		var longest time.Duration
		for i, t := range topics {
			answer, delay := s.hub.read(t)
			if longest = max(longest, delay); answer != sent[i] {
				sent[i] = answer
				fmt.Fprintf(w, "data: {\"index\":%d,\"answer\":%s}\n\n", i, *answer)
			}
		}
		if greet {
			fmt.Fprintf(w, "data: {\"started\":%q,\"delay_seconds\":%d}\n\n", s.site.Started, longest/time.Second)
		}
		if control.Flush() != nil {
			return
		}
		select {
		case <-signal:
			greet = false
		case <-beat.C:
			greet = true
		case <-r.Context().Done():
			return
		}
	}
}

// watched reads a path under /api/. A mistake in it becomes its answer, so that the other questions are still served.
func (s *server) watched(path string) (key string, q question) {
	name, query, _ := strings.Cut(path, "?")
	q, err := s.question(name, query)
	if err != nil {
		return path, constant(nil, err)
	}
	values, _ := url.ParseQuery(query)
	return name + "?" + values.Encode(), q
}
