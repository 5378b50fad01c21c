package sink

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// SchemaChange is one entry of the log of schema changes and reloads.
type SchemaChange struct {
	At     time.Time `json:"at" ch:"at"`
	Table  string    `json:"table" ch:"table"`
	Change string    `json:"change" ch:"change"`
	// Action is what waltide did about it: "applied", "reload" or "stopped".
	Action string `json:"action" ch:"action"`
}

// LogSchemaChanges appends to the log.
func (s *Store) LogSchemaChanges(ctx context.Context, changes []SchemaChange) error {
	if len(changes) == 0 {
		return nil
	}
	rows := make([]string, len(changes))
	for i, c := range changes {
		rows[i] = fmt.Sprintf("(%s, '%s', %s, %s, %s)", Literal(s.Pipeline), c.At.UTC().Format("2006-01-02 15:04:05.000000"),
			Literal(c.Table), Literal(c.Change), Literal(c.Action))
	}
	return s.Conn.Exec(ctx, "INSERT INTO waltide_schema_changes VALUES "+strings.Join(rows, ", "))
}

// SchemaChanges returns the latest entries, newest first.
func (s *Store) SchemaChanges(ctx context.Context, limit int) (changes []SchemaChange, err error) {
	err = s.Conn.Select(ctx, &changes, fmt.Sprintf("SELECT at, table, change, action FROM waltide_schema_changes WHERE pipeline = %s ORDER BY at DESC LIMIT %d",
		Literal(s.Pipeline), limit))
	if s.isAbsent(ctx, err) {
		return nil, nil
	}
	return changes, err
}
