package dashboard

import (
	"context"
	"net/http"
)

// Demo is what `waltide demo` adds to the pages. Nothing else lets a request write anywhere.
type Demo struct {
	Buttons []Button
	// Source reads the demo table's rows from PostgreSQL, to be shown beside the copy. Values are in
	// PostgreSQL's text form, and nil is NULL. It is used only if there are buttons.
	Source func(ctx context.Context) (columns []string, rows [][]*string, err error)
}

// Button is a change that a visitor can make to the source.
type Button struct {
	Label string `json:"label"`
	SQL   string `json:"sql"`
	// Press runs SQL on PostgreSQL.
	Press func(ctx context.Context) error `json:"-"`
}

func (d *Demo) sourceRows(ctx context.Context) (any, error) {
	columns, rows, err := d.Source(ctx)
	return map[string]any{"columns": columns, "rows": append([][]*string{}, rows...)}, err
}

func (s *server) press(button Button) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, err := s.quick.run(r.Context(), func(ctx context.Context) (any, error) { return nil, button.Press(ctx) })
		if err != nil {
			s.fail(w, err)
			return
		}
		writeJSON(w, http.StatusOK, button)
	}
}
