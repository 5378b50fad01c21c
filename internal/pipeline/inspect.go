package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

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
			// A renamed table keeps what the config's column names have stood for.
			if latest, shape := old.mirror.Latest(), s.reading.Shapes[t.name]; latest != nil && shape != nil && latest.Source.OID == shape.OID {
				t.mirror.Planned = latest
			}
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
	tables := s.sortedTables()
	for _, t := range tables {
		if t.follows() && !objects.Intact(t.mirror) {
			s.lose(t, replacedCopy)
		} else if t.follows() && !objects.Complete(t.mirror.Table) {
			if err := s.settle(ctx, t, true); err != nil {
				return err
			}
		}
	}
	for _, t := range tables {
		v := verdicts[t]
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

// outdate is for a table that has changed since its deferred verdict was made. What that verdict found is still to be
// dealt with, so the whole reading is given up and made again before any marker counts as passed.
func (s *session) outdate(changed *table) {
	if changed.deferred == nil {
		return
	}
	for _, t := range s.tables {
		t.deferred = nil
	}
	s.awaited, s.inspectAt = 0, time.Time{}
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
