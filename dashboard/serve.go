// Package dashboard is waltide's HTTP side: the pages, the JSON API behind them, metrics and probes.
package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"go.uber.org/zap"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/internal/status"
	"github.com/waltide/waltide/rollup"
	"github.com/waltide/waltide/sink"
)

const maxHeaderBytes = 256 << 10

// Options are the parts of a running pipeline that the pages show.
type Options struct {
	Config   *config.Config
	Store    *sink.Store
	Feed     *sink.Feed
	Activity *status.Activity
	// Worker tells open pages when a rollup has changed. Without it they look every few seconds.
	Worker *rollup.Worker
	// Status never fails: it reports an unreachable server as a problem.
	Status func(context.Context) *status.Status
	Log    *zap.Logger
	// Pprof adds /debug/pprof/, behind the same access control as the pages.
	Pprof bool
	// Demo is nil except under `waltide demo`.
	Demo *Demo
}

type server struct {
	Options
	// ctx ends with Serve. Work that several requests share runs under it.
	ctx    context.Context
	status *sharedStatus
	reader *rollup.Reader
	site   site
	api    map[string]endpoint
	hub    *hub
	// Exact measures and searches of rows go in the slow lane, so that they hold up nothing else.
	quick, slow *lane
	history     history
	viewers     atomic.Int32
}

func newServer(ctx context.Context, options Options) *server {
	s := &server{
		Options: options, ctx: ctx, status: &sharedStatus{read: options.Status},
		reader: rollup.NewReader(options.Store, options.Config), site: newSite(options.Config, options.Demo),
		quick: newLane(4), slow: newLane(2),
	}
	s.api = s.endpoints()
	s.hub = &hub{ctx: ctx, describe: s.describe, topics: map[string]*topic{}}
	return s
}

// Serve answers requests until ctx ends, and then closes the listener and returns nil.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := newServer(ctx, options)
	go s.history.record(ctx, options.Activity)
	// The server's own complaints are about clients, such as a failed TLS handshake.
	complaints, err := zap.NewStdLogAt(options.Log, zap.DebugLevel)
	if err != nil {
		return err
	}
	listening := &http.Server{
		Handler: s.routes(), ErrorLog: complaints, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeaderBytes,
	}
	context.AfterFunc(ctx, func() { _ = listening.Close() })
	if err := listening.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the dashboard: %w", err)
	}
	return nil
}

func (s *server) routes() http.Handler {
	private := http.NewServeMux()
	private.Handle("GET /metrics", s.metrics())
	private.Handle("GET /", gzhttp.GzipHandler(http.HandlerFunc(serveAsset)))
	private.HandleFunc("GET /api/{name...}", s.serveAnswer)
	private.HandleFunc("GET /api/stream", s.serveStream)
	private.HandleFunc("POST /api/stream", s.serveStream)
	for i, button := range s.site.Buttons {
		private.HandleFunc(fmt.Sprintf("POST /api/demo/buttons/%d", i), s.press(button))
	}
	if s.Pprof {
		private.HandleFunc("GET /debug/pprof/", pprof.Index)
		private.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		private.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}

	// The probes never look at the pipeline: a sidecar must not take its database's pod out of service.
	probe := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }
	public := http.NewServeMux()
	public.HandleFunc("GET /healthz", probe)
	public.HandleFunc("GET /readyz", probe)
	public.Handle("/", guard(s.Config.Access, private))
	return public
}

func writeJSON(w http.ResponseWriter, code int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value)
}

func writeFault(w http.ResponseWriter, code int, problem *fault.Error) {
	writeJSON(w, code, message{Error: problem})
}
