package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/waltide/waltide/checks/preflight"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/replication"
	"github.com/waltide/waltide/schema"
	"github.com/waltide/waltide/sink"
)

const inspectEvery = 4 * time.Second

// inspection is the session's watch on the catalog, which shows the changes that the stream does not.
type inspection struct {
	reading   replication.Reading
	inspectAt time.Time
	// transactions is the source's snapshot at the last reading. While it stays the same, so does the catalog.
	transactions string
	// awaited is what settled becomes once no verdict is deferred.
	awaited pglogrepl.LSN
}

// verdict is what one reading says of one table: a fresh mapping, a problem, or neither if it is not wanted.
type verdict struct {
	fresh   *schema.Table
	problem *fault.Error
	readAt  pglogrepl.LSN
}

func (s *session) begun() bool { return s.reading.Shapes != nil }

func (s *session) inspectIfDue(ctx context.Context) error {
	marked := s.marker > s.reading.From || s.marker > s.settled && s.awaited == 0
	if !marked && time.Now().Before(s.inspectAt) {
		return nil
	}
	return s.inspect(ctx, marked || s.inspectAt.IsZero())
}

// inspect reads the catalog, keeps the publication in step with it, and acts on what has changed.
func (s *session) inspect(ctx context.Context, always bool) (err error) {
	before := s.transactions
	if err := s.conn.QueryRow(ctx, "SELECT pg_current_snapshot()::text").Scan(&s.transactions); err != nil {
		return err
	}
	if !always && s.transactions == before {
		s.inspectAt = time.Now().Add(inspectEvery)
		return nil
	}
	if s.reading, err = s.publication.Read(ctx, s.conn, s.Config.TableNames()); err != nil {
		return err
	}
	objects, err := s.Store.Objects(ctx)
	if err != nil {
		return err
	}
	s.discover()
	if err := s.takeRequests(ctx); err != nil {
		return err
	}
	verdicts, err := s.judgeAll(ctx, objects)
	if err != nil {
		return err
	}
	wasAwaiting := s.awaited != 0
	if err := s.actOnAll(ctx, verdicts, objects); err != nil {
		return err
	}
	if s.inspectAt = time.Now().Add(inspectEvery); s.awaited == 0 || wasAwaiting {
		return nil
	}
	return s.mark(ctx) // so that the stream is sure to get there
}

// discover adds the tables that have no state yet.
func (s *session) discover() {
	for _, name := range s.Config.TableNames() {
		if !name.IsPattern() {
			s.table(name)
		}
	}
	for name := range s.reading.Shapes {
		s.table(name)
	}
	// A table that takes over the ClickHouse name of one that is gone from the config takes over its copy and history.
	for _, t := range s.tables {
		if t.mirror.State != "" {
			continue
		}
		for _, old := range s.tables {
			gone := !old.configured || old.settings.FromPattern && s.reading.Shapes[old.name] == nil
			if gone && old.load == nil && old.mirror.Table != nil && old.mirror.Table.Name == t.settings.As && t.mirror.Table == nil {
				t.mirror, t.position = old.mirror, old.position
				t.mirror.State, t.mirror.Stale, t.mirror.Gap, t.mirror.Load = sink.Removed, true, true, nil
				s.drop(old)
			}
		}
	}
}

func (s *session) drop(t *table) {
	delete(s.tables, t.name)
	s.forget, s.changed = append(s.forget, sink.MirrorKey(t.name)), true
	s.reroute()
}

// judgeAll maps every table, and publishes exactly those that can be mirrored.
func (s *session) judgeAll(ctx context.Context, objects sink.Objects) (map[*table]verdict, error) {
	claims := preflight.NewClaims(s.Config, s.Store, objects)
	verdicts := map[*table]verdict{}
	var wanted []uint32
	// Tables that have a copy claim their names first.
	tables := s.sortedTables()
	slices.SortStableFunc(tables, func(a, b *table) int { return b.seniority() - a.seniority() })
	for _, t := range tables {
		v, err := s.judge(ctx, t, s.reading.Shapes[t.name])
		if err != nil {
			return nil, err
		}
		if v.fresh != nil {
			if v.problem = claims.Take(v.fresh); v.problem == nil {
				wanted = append(wanted, v.fresh.Source.OID)
			}
		}
		v.readAt = s.reading.To
		verdicts[t] = v
	}
	if !s.publication.Managed {
		return verdicts, nil
	}
	return verdicts, s.publication.KeepOnly(ctx, s.conn, wanted)
}

func (t *table) seniority() int {
	if t.mirror.Latest() != nil {
		return 1
	}
	return 0
}

func (s *session) judge(ctx context.Context, t *table, shape *schema.Shape) (verdict, error) {
	switch {
	case !t.configured, shape == nil && t.settings.FromPattern:
		return verdict{}, nil
	case shape == nil:
		return verdict{problem: preflight.Missing(t.settings)}, nil
	}
	if t.follows() {
		if err := replication.MarkEmptyLeaves(ctx, s.conn, t.mirror.Table.Source, shape); err != nil {
			return verdict{}, err
		}
	}
	fresh, err := s.mapping(t).Map(shape)
	if err != nil {
		problem := fault.Of(err)
		if shape.BlocksWrites && shape.Membership != "" && !s.publication.Managed {
			problem.Cause += "; while it is in the publication " + s.publication.Name + ", its UPDATE and DELETE fail"
		}
		return verdict{problem: problem}, nil
	}
	if refusal := preflight.Unpublishable(s.publication, shape); refusal != nil {
		return verdict{problem: refusal}, nil
	}
	return verdict{fresh: fresh}, nil
}

// takeRequests begins the reloads that `resync` has asked for.
func (s *session) takeRequests(ctx context.Context) error {
	requests, err := s.Store.Records(ctx, sink.RequestPrefix)
	if err == nil {
		err = s.checkStop(string(requests[sink.StopKey]))
	}
	for key := range requests {
		if key == sink.StopKey || slices.Contains(s.forget, key) {
			continue
		}
		s.forget, s.urgent = append(s.forget, key), true
		for _, t := range s.tables {
			if t.configured && (key == sink.ResyncPrefix+sink.ResyncAll || key == sink.ResyncPrefix+t.name.String()) {
				s.abandonLoad(t)
				s.thaw(t)
				t.retryAt = time.Time{}
				s.reload(t, schema.Evolution{Reload: "resync was asked for"}, true)
			}
		}
	}
	return err
}

func (s *session) actOnAll(ctx context.Context, verdicts map[*table]verdict, objects sink.Objects) error {
	for _, t := range s.sortedTables() {
		v := verdicts[t]
		if t.follows() && !objects.Intact(t.mirror) {
			s.lose(t, replacedCopy)
		} else if t.follows() && !objects.Complete(t.mirror.Table) {
			if err := s.settle(ctx, t, true); err != nil {
				return err
			}
		}
		// The catalog may be ahead of the stream. The changes before it go into the copy as it is.
		if t.follows() && t.load == nil && t.position.Applied.LSN < v.readAt && t.configured && s.alters(t, v) {
			if t.deferred == nil {
				t.deferred = &v
			}
			continue
		}
		if err := s.act(ctx, t, v); err != nil {
			return err
		}
	}
	if s.awaited == 0 {
		s.awaited = s.reading.From
	}
	if err := s.moveHorizons(ctx); err != nil {
		return err
	}
	return s.settleDeferred(ctx)
}

// alters reports whether acting on a verdict would change a table that follows the stream.
func (s *session) alters(t *table, v verdict) bool {
	if v.fresh == nil || v.problem != nil {
		return true
	}
	change := schema.Evolve(t.mirror.Table, v.fresh, s.Config.HashKey)
	return t.mirror.State == sink.Streaming && (change.Next != nil || change.Reload != "")
}

func (s *session) settleDeferred(ctx context.Context) error {
	if s.awaited == 0 {
		return nil
	}
	waiting := false
	for _, t := range s.tables {
		if v := t.deferred; v != nil && t.position.Applied.LSN >= v.readAt {
			if err := s.act(ctx, t, *v); err != nil {
				return err
			}
		}
		waiting = waiting || t.deferred != nil
	}
	if !waiting {
		s.urgent = s.urgent || s.marker > s.settled
		s.settled, s.awaited = max(s.settled, s.awaited), 0
	}
	return nil
}

// act brings a table in line with a verdict.
func (s *session) act(ctx context.Context, t *table, v verdict) (err error) {
	t.deferred = nil
	switch state := t.mirror.State; {
	case v.problem != nil:
		t.mirror.Reason = ""
		s.stop(t, v.problem)
	case v.fresh == nil:
		return s.remove(ctx, t)
	case t.load != nil, state == sink.Stopped && (time.Now().Before(t.retryAt) || t.settings.ManualReload() && t.mirror.Reason != "" && t.mirror.Table != nil):
		return nil
	case state == sink.Streaming:
		err = s.evolve(ctx, t, schema.Evolve(t.mirror.Table, v.fresh, s.Config.HashKey))
	case state == "":
		s.reload(t, schema.Evolution{Reload: "first copy"}, false)
	case state != sink.Loading:
		s.reload(t, schema.Evolution{Reload: "it can be mirrored again"}, false)
	}
	if err != nil || t.mirror.State != sink.Loading {
		return err
	}
	// The load's own slot, made afterwards, waits out the writers that began before the table was published.
	published := v.fresh.Source.Membership != ""
	if !published {
		published, err = s.publication.Add(ctx, s.conn, t.name)
	}
	if published {
		t.due = v.fresh.Source
	} else {
		s.transactions = ""
	}
	return err
}

// remove leaves the copy of a table that is no longer wanted.
func (s *session) remove(ctx context.Context, t *table) error {
	if t.mirror.State == sink.Removed {
		return nil
	}
	unfinished := t.mirror.Load
	if s.abandonLoad(t); unfinished != nil {
		if err := s.Store.DropShadow(ctx, unfinished.Table); err != nil {
			return err
		}
	}
	if t.mirror.Table == nil {
		s.drop(t)
		return nil
	}
	s.notice(t, "it is no longer in the config, or no longer on the source; its copy stays", "stopped")
	t.mirror.Gap, t.mirror.Stale, t.mirror.Reason = true, true, ""
	s.enter(t, sink.Removed, nil)
	return nil
}
