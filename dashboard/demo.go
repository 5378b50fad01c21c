package dashboard

import "context"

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
