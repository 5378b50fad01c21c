package dashboard

import (
	"mime"
	"net/http"
	"time"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/rollup"
)

const (
	maxJSONRows = 10_000
	maxCSVRows  = 100_000
)

// table is an answer made of rows.
type table struct {
	*rollup.Result
	// From and To are the range that was read, and Now is the present minute, all in the rollup's zone.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	Now  time.Time `json:"now,omitzero"`
	// Partial marks a list of versions from which merges may have removed some.
	Partial bool `json:"partial,omitempty"`
	csvName string
}

// form is how a table is to be sent.
type form struct {
	// csvName is the file's name, or "" for JSON.
	csvName string
	limit   int
	// limitAsked is false if the limit is only the server's.
	limitAsked bool
}

func (p parameters) form(name string) (form, error) {
	f, most := form{limitAsked: p.Has("limit")}, maxJSONRows
	if p.Has("format") {
		i, unknown := config.Choose("format", p.Get("format"), []string{"json", "csv"})
		if unknown != nil {
			return f, unknown.WithFix("write json or csv")
		}
		if i == 1 {
			f.csvName, most = name+".csv", maxCSVRows
		}
	}
	var err error
	f.limit, err = p.limit(most, most)
	return f, err
}

// checked refuses a file that was cut short unasked, since CSV has no way to say so.
func (f form) checked(t *table) (any, error) {
	if t.csvName = f.csvName; f.csvName != "" && t.Truncated && !f.limitAsked {
		return nil, fault.New("the file would have more than %d rows", maxCSVRows).WithFix("narrow the range or the filters, or use waltide query")
	}
	return t, nil
}

func (t *table) writeCSV(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": t.csvName}))
	_ = t.WriteCSV(w)
}
