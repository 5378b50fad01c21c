package sink

import (
	"context"
	"strings"

	"github.com/waltide/waltide/schema"
)

// Object is a table or view in the store's database.
type Object struct {
	Name    string `ch:"name"`
	UUID    string `ch:"id"`
	Comment string `ch:"comment"`
}

// Objects holds tables and views by name.
type Objects map[string]Object

// Objects describes the named tables and views, or all of them.
func (s *Store) Objects(ctx context.Context, names ...string) (Objects, error) {
	query := "SELECT name, toString(uuid) AS id, comment FROM system.tables WHERE database = currentDatabase()"
	if len(names) > 0 {
		query += " AND name IN (" + literals(names) + ")"
	}
	var rows []Object
	if err := s.Conn.Select(ctx, &rows, query); err != nil && !s.isAbsent(ctx, err) {
		return nil, err
	}
	objects := Objects{}
	for _, object := range rows {
		objects[object.Name] = object
	}
	return objects, nil
}

func literals(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = Literal(text)
	}
	return strings.Join(quoted, ", ")
}

// Owns reports whether the pipeline made an object.
func (s *Store) Owns(object Object) bool {
	first, _, _ := strings.Cut(object.Comment, "\n")
	return first == s.Owner()
}

// ObjectNames lists every name that a mirror may use.
func ObjectNames(table *schema.Table) []string {
	return []string{table.Name, Versions(table), History(table), History(table) + "_new", Shadow(table), journal(table)}
}

// Intact reports whether the table that holds the mirror's rows is the one that was loaded.
func (o Objects) Intact(mirror Mirror) bool { return o[Versions(mirror.Table)].UUID == mirror.UUID }

// Complete reports whether a mirror's view and history exist.
func (o Objects) Complete(table *schema.Table) bool {
	_, view := o[table.Name]
	_, history := o[History(table)]
	return view && (history || !table.History)
}

// DropAll removes every mirror of the pipeline, and all its records.
func (s *Store) DropAll(ctx context.Context) error {
	objects, err := s.Objects(ctx)
	for name, object := range objects {
		if err == nil && s.Owns(object) {
			err = s.Exec(ctx, "DROP TABLE IF EXISTS "+Quote(name)+" SYNC")
		}
	}
	for _, shared := range []string{"waltide_rejects", "waltide_schema_changes", "waltide_state"} {
		if _, exists := objects[shared]; exists && err == nil {
			err = s.deleteWhere(ctx, shared, "pipeline = "+Literal(s.Pipeline))
		}
	}
	return err
}
