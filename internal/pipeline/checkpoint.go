package pipeline

import (
	"context"
	"time"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/sink"
)

// A checkpoint need not follow every batch: a replay writes the same rows. The heartbeat shows that the pipeline lives.
const checkpointEvery, heartbeatEvery = 400 * time.Millisecond, 10 * time.Second

func (s *session) saveIfDue(ctx context.Context) error {
	age := time.Since(s.checkpoint.SavedAt)
	if !s.urgent && (!s.changed || age < checkpointEvery) && age < heartbeatEvery {
		return nil
	}
	return s.save(ctx)
}

// save stores the state, then confirms it. Positions only ever describe rows that are already durable, so the order
// is always: rows, checkpoint, confirmation.
func (s *session) save(ctx context.Context) error {
	c := &s.checkpoint
	c.Resume, c.Synced = s.end, max(c.Synced, min(s.marker, s.settled))
	c.SavedAt, c.RetainedRate, c.LagSeconds = time.Now(), s.guard.rate(), 0
	if oldest := s.Activity.Counters().OldestPending; !oldest.IsZero() {
		c.LagSeconds = max(time.Since(oldest).Seconds(), 0)
	}
	if err := s.guard.checkLease(); err != nil {
		return err
	}
	records := map[string]any{sink.HaltKey: nil} // such as one left by a process that was given the wrong source
	for _, key := range s.forget {
		records[key] = nil
	}
	for _, t := range s.tables {
		if c.Resume = min(c.Resume, t.hold()); t.dirty {
			records[sink.MirrorKey(t.name)] = t.mirror
		}
	}
	if s.last.LSN != 0 && s.last.LSN < c.Resume {
		c.Witness = s.last
	}
	records[sink.CheckpointKey] = s.state().Checkpoint
	if err := s.Store.LogSchemaChanges(ctx, s.notices); err != nil {
		return err
	}
	if err := s.Store.Put(ctx, records); err != nil {
		return err
	}
	s.changed, s.urgent, s.forget, s.notices = false, false, nil, nil
	if s.stream != nil {
		s.stream.Confirm(c.Resume)
	}
	unsettled := false
	for _, t := range s.tables {
		if t.dirty, unsettled = false, unsettled || t.mirror.Unsettled; t.writer != nil {
			if err := t.writer.TrimJournal(ctx); err != nil {
				return err
			}
		}
	}
	if !unsettled {
		s.publish()
	}
	return nil
}

func (s *session) state() *sink.State {
	state := &sink.State{Checkpoint: s.checkpoint, Mirrors: make(map[config.TableName]sink.Mirror, len(s.tables))}
	state.Positions = make(map[config.TableName]sink.Position, len(s.tables))
	for name, t := range s.tables {
		state.Mirrors[name], state.Positions[name] = t.mirror, t.position
	}
	return state
}

// publish tells the rollups and the dashboard.
func (s *session) publish() { s.Feed.Publish(s.state()) }
