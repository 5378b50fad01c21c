package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/replication"
	"github.com/waltide/waltide/schema"
)

// admit decides whether the changes that a Relation message describes can go into the copy. The message has no
// attribute numbers, so it is accepted only if it plainly equals the stored shape, or a later one in the catalog
// that the copy can take in place. Otherwise the table is reloaded.
func (s *session) admit(ctx context.Context, t *table, r *route, at pglogrepl.LSN) error {
	stored := t.mirror.Table
	current, err := s.shapeSince(ctx, t, r.relation, at)
	if err != nil {
		return err
	}
	var change schema.Evolution
	if current != nil && current.OID == stored.Source.OID {
		v, err := s.judge(ctx, t, current)
		if err != nil {
			return err
		}
		if v.fresh != nil {
			change = schema.Evolve(stored, v.fresh, s.Config.HashKey)
		}
	}
	shape := stored.Source
	if r.relation == nil || !r.relation.Matches(shape) || change.Unsafe {
		if r.relation == nil || change.Next == nil || len(change.NewLabels) > 0 || !r.relation.Matches(current) {
			return s.loseAfterFlush(ctx, t, change.Reload)
		}
		if err := s.flush(ctx); err != nil || !t.follows() {
			return err
		}
		if err := s.evolve(ctx, t, change); err != nil || !t.follows() {
			return err
		}
		shape = current
	}
	// A partition that came and went between two readings shows only here.
	strange := func(leaf *replication.Relation) bool {
		return !leaf.Logs(shape) || shape.Leaf(leaf.RelationID) == nil && (current == nil || current.Leaf(leaf.RelationID) == nil)
	}
	if slices.ContainsFunc(r.leaves, strange) {
		return s.loseAfterFlush(ctx, t, "one of its partitions changed before the stream could show how")
	}
	r.admitted = true
	return s.adoptLeaves(ctx, t, r, current)
}

// shapeSince returns the table's shape at a position or later, or nil if it is gone.
func (s *session) shapeSince(ctx context.Context, t *table, relation *replication.Relation, at pglogrepl.LSN) (*schema.Shape, error) {
	reading := s.reading
	for pause := 10 * time.Millisecond; ; pause *= 4 {
		// A commit is decoded before others can see it, for as long as a synchronous standby takes to answer.
		shape := reading.Shapes[t.name]
		unseen := shape != nil && relation != nil && !relation.Matches(shape) && shape.SameColumns(t.mirror.Table.Source)
		if reading.From > at && (!unseen || pause > time.Second) {
			return shape, nil
		}
		if reading.From > at {
			time.Sleep(pause)
		}
		var err error
		if reading, err = s.publication.Read(ctx, s.conn, []config.TableName{t.name}); err != nil {
			return nil, err
		}
	}
}

// adoptLeaves stores the new partitions that changes are coming from, so that it is noticed if they go again.
func (s *session) adoptLeaves(ctx context.Context, t *table, r *route, current *schema.Shape) error {
	leaves := r.leaves
	r.leaves = nil
	for _, described := range leaves {
		if t.mirror.Table.Source.Leaf(described.RelationID) != nil {
			continue
		}
		leaf := *current.Leaf(described.RelationID)
		if !leaf.BornEmpty {
			return s.loseAfterFlush(ctx, t, "a partition with rows was attached")
		}
		t.mirror.Table, t.dirty = t.mirror.Table.WithLeaf(leaf), true
		s.outdate(t)
	}
	return nil
}

func (s *session) loseAfterFlush(ctx context.Context, t *table, reason string) error {
	if err := s.flush(ctx); err != nil || !t.follows() {
		return err
	}
	if reason == "" {
		reason = "it changed more than once before the stream could show how"
	}
	s.lose(t, reason)
	return nil
}

// evolve carries out a change of shape. The table's pending changes, if any, must be of the new shape.
func (s *session) evolve(ctx context.Context, t *table, change schema.Evolution) error {
	if change.Reload != "" {
		s.reload(t, change, false)
		return nil
	}
	next, old := change.Next, t.mirror.Table
	if next == nil {
		return nil
	}
	for _, id := range change.NewLabels {
		column := *old.ColumnByID(id)
		renamed, err := s.Store.HasOtherLabels(ctx, old, column, next.Source.Attribute(column.Attribute).Type.Labels)
		if err != nil {
			return err
		}
		if renamed {
			s.reload(t, schema.Evolution{Reload: "an enum label of column " + column.Name + " may have been renamed", Gap: true}, false)
			return nil
		}
	}
	t.mirror.Table, t.dirty, s.changed = next, true, true
	s.outdate(t)
	for _, note := range change.Notes {
		s.notice(t, note, "applied")
	}
	if !slices.Equal(old.Columns, next.Columns) || old.History != next.History {
		if err := s.settle(ctx, t, next.History && !old.History); err != nil {
			return err
		}
	} else if len(change.Notes) > 0 { // the stream's tuples have another layout, which a replay must not meet
		if err := s.save(ctx); err != nil {
			return err
		}
	}
	s.newWriter(t)
	return nil
}

// settle alters the ClickHouse objects to the stored shape. The shape is stored first, so that a crash leaves work to
// finish and never an unknown state. resumed is true if history may have missed changes.
func (s *session) settle(ctx context.Context, t *table, resumed bool) error {
	t.mirror.Unsettled, t.dirty = true, true
	if err := s.save(ctx); err != nil {
		return err
	}
	err := s.Store.Settle(ctx, t.mirror.Table, t.settings.Description)
	t.mirror.Unsettled, t.dirty, s.urgent = false, true, true
	if err != nil {
		return s.answer(ctx, t, err)
	}
	if resumed {
		if err := s.Store.MarkGapIfBehind(ctx, t.mirror.Table, t.position); err != nil {
			return err
		}
	}
	s.newWriter(t)
	return s.save(ctx)
}
