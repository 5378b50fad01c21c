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

// verdict is what one reading says of one table: a fresh mapping, a problem, or neither if it is not wanted.
type verdict struct {
	fresh   *schema.Table
	problem *fault.Error
	readAt  pglogrepl.LSN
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

// alters reports whether acting on a verdict would change a table that follows the stream.
func (s *session) alters(t *table, v verdict) bool {
	if v.fresh == nil || v.problem != nil {
		return true
	}
	change := schema.Evolve(t.mirror.Table, v.fresh, s.Config.HashKey)
	return t.mirror.State == sink.Streaming && (change.Next != nil || change.Reload != "")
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
	if t.mirror.Table == nil {
		t.mirror.Planned, t.dirty = v.fresh, true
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
