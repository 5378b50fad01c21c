package dashboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"go.uber.org/zap"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/rollup"
	"github.com/waltide/waltide/sink"
)

// recheck is how often an answer is renewed with no news of a change: ranges move with the clock, and
// a standby hears nothing from the process that writes.
const recheck = 5 * time.Second

type answerFunc func(context.Context) (any, error)

// question is a checked request. It is answered once for a GET, and again and again for a stream.
type question struct {
	answer answerFunc
	lane   *lane
	// changes is nil if only time tells that the answer may have changed.
	changes changeWatcher
	// every is the longest time between two answers.
	every time.Duration
}

// message is an answer, or the reason that there is none.
type message struct {
	Data  any          `json:"data,omitempty"`
	Error *fault.Error `json:"error,omitempty"`
	// Waiting is true if the first load will end the error.
	Waiting bool `json:"waiting,omitempty"`
	code    int
}

// endpoint is one path under /api/, and the parameters that it takes.
type endpoint struct {
	takes   string
	prepare func(parameters) (question, error)
}

func (s *server) endpoints() map[string]endpoint {
	const selection = "rollup f. null range from to"
	fixed := func(q question) endpoint { return endpoint{"", func(parameters) (question, error) { return q, nil }} }
	all := map[string]endpoint{
		"site":    fixed(constant(s.site, nil)),
		"status":  fixed(question{every: time.Second, answer: func(context.Context) (any, error) { return s.status.get(s.ctx), nil }}),
		"history": fixed(question{every: sampleInterval, answer: s.samples}),
		"storage": fixed(question{every: recheck, lane: s.quick, answer: s.storage}),
		"rejects": fixed(question{every: recheck, lane: s.quick, answer: s.rejects}),
		"events":  {"table limit", s.events},

		"query":        {selection + " measures by grain sort limit format", s.query},
		"restatements": {selection + " measures limit format", s.restatements},
		"restated":     {selection, s.restatedDays},
		"rows":         {selection + " limit format", s.rows},
		"versions":     {"rollup key format", s.versions},
		"values":       {"rollup dimension search limit", s.values},
		"lineage":      {"rollup", s.lineage},
	}
	if len(s.site.Buttons) > 0 {
		all["demo/source"] = fixed(question{every: recheck, changes: rowChanges(s.Feed, s.Config.Tables[0].Name), answer: s.Demo.sourceRows})
	}
	return all
}

// errNoEndpoint marks the fault of an unknown path.
var errNoEndpoint = errors.New("no such endpoint")

func (s *server) question(name, query string) (question, error) {
	e, ok := s.api[name]
	if !ok {
		nearest := config.Nearest(name, slices.Sorted(maps.Keys(s.api)))
		return question{}, errors.Join(errNoEndpoint, fault.New("there is no /api/%.80s", name).WithFix("did you mean /api/%s?", nearest))
	}
	p, err := parseParameters(query, strings.Fields(e.takes))
	if err != nil {
		return question{}, err
	}
	return e.prepare(p)
}

func constant(data any, err error) question {
	return question{every: time.Hour, answer: func(context.Context) (any, error) { return data, err }}
}

func (s *server) serveAnswer(w http.ResponseWriter, r *http.Request) {
	q, err := s.question(r.PathValue("name"), r.URL.RawQuery)
	var data any
	if err == nil {
		data, err = q.lane.run(r.Context(), q.answer)
	}
	if result, ok := data.(*table); ok && err == nil && result.csvName != "" {
		result.writeCSV(w)
	} else if err == nil {
		writeJSON(w, http.StatusOK, data)
	} else {
		s.fail(w, err)
	}
}

func (s *server) fail(w http.ResponseWriter, err error) {
	m := s.describe(nil, err)
	writeJSON(w, m.code, m)
}

// describe sorts errors into the asker's mistakes and the server's troubles.
func (s *server) describe(data any, err error) message {
	switch {
	case err == nil:
		return message{Data: data}
	case errors.Is(err, errNoEndpoint):
		return message{code: http.StatusNotFound, Error: fault.As(err)}
	case errors.Is(err, rollup.ErrNotBuilt), sink.IsMissing(err):
		return message{code: http.StatusServiceUnavailable, Waiting: true,
			Error: fault.New("the first load has not finished").WithFix("run waltide wait, then ask again")}
	case fault.As(err) != nil:
		return message{code: http.StatusBadRequest, Error: fault.As(err)}
	case errors.Is(err, errBusy):
		return message{code: http.StatusTooManyRequests, Error: fault.New("%s", err).WithFix("ask again in a moment")}
	case isTimeout(err):
		return message{code: http.StatusGatewayTimeout,
			Error: fault.New("ClickHouse gave no answer within %s", queryTimeout).WithFix("ask for a shorter range or fewer groups")}
	}
	s.Log.Debug("a query for the dashboard failed", zap.Error(err))
	cause := fmt.Sprintf("the query failed: %.300s", err)
	if errors.As(err, new(*net.OpError)) || errors.Is(err, io.EOF) {
		cause = "the database cannot be reached"
	}
	return message{code: http.StatusBadGateway, Error: fault.New("%s", cause).WithFix("see the pipeline page, or run waltide status")}
}

func isTimeout(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || sink.HasCode(err, proto.ErrTimeoutExceeded)
}
