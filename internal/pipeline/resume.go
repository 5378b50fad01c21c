package pipeline

import (
	"context"
	"strings"

	"github.com/waltide/waltide/schema"
)

// maxTouchedBytes bounds the keys that wait to be read again.
const maxTouchedBytes = 1 << 20

// touchedKeys gathers the keys that changed between a resumed load's first snapshot and its present one.
// Their rows may have moved between finished and unfinished ranges, so they are removed and read again.
type touchedKeys struct {
	splitter *schema.Splitter
	// columns holds, for each key column, the text of its values.
	columns [][]string
	seen    map[string]bool
	bytes   int
}

func (s *session) noteTouched(ctx context.Context, t *table, change *schema.Change) error {
	l := t.load
	if change.Version.LSN < l.earlier.Start {
		return nil
	}
	<-l.ready
	if !l.resumed || change.Version.LSN >= l.snapshotLSN() {
		return nil
	}
	keys, table := &l.touched, l.job.Table
	if keys.splitter == nil {
		*keys = touchedKeys{splitter: schema.NewSplitter(table), columns: make([][]string, len(table.Key)), seen: map[string]bool{}}
	}
	if change.Op == schema.OpTruncate || keys.splitter.Split(change) != nil {
		s.abandonLoad(t)
		return nil
	}
	if change.Op != schema.OpInsert {
		keys.add(table, keys.splitter.Old)
	}
	if change.Op != schema.OpDelete {
		keys.add(table, keys.splitter.New)
	}
	if keys.bytes < maxTouchedBytes {
		return nil
	}
	return s.failLoad(t, s.rereadTouched(ctx, l))
}

func (k *touchedKeys) add(table *schema.Table, fields []schema.Field) {
	values := make([]string, len(table.Key))
	for i, column := range table.Key {
		values[i] = string(fields[column].Text)
	}
	if key := strings.Join(values, "\x00"); !k.seen[key] {
		k.seen[key], k.bytes = true, k.bytes+len(key)+16
		for i, value := range values {
			k.columns[i] = append(k.columns[i], value)
		}
	}
}

func (s *session) rereadTouched(ctx context.Context, l *load) error {
	keys := l.touched.columns
	if l.touched = (touchedKeys{}); len(keys) == 0 || len(keys[0]) == 0 {
		return nil
	}
	if err := s.Store.ForgetKeys(ctx, l.job.Table, s.Config.HashKey, keys, l.snapshotLSN()); err != nil {
		return err
	}
	return l.reader.CopyKeys(ctx, l.job, keys)
}
