// Package demo holds the sample sources behind "waltide demo": for each, a table, a deterministic generator and an
// ordinary waltide.yaml. It writes to PostgreSQL only, and only to tables that it created.
package demo

import (
	"context"
	"embed"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waltide/waltide/internal/config"
)

//go:embed *.yaml
var configs embed.FS

// Model is one sample source.
type Model struct {
	Name     string
	Table    string  // With its schema.
	Defaults Options // An option that is zero here means nothing to this model.
	Buttons  []Button

	columns string // The body of CREATE TABLE.
	finish  string // Keys and settings, added after the first fill because that is quicker.
	fill    func(ctx context.Context, tx pgx.Tx, options Options, now time.Time) error

	// A model with live traffic has these two.
	lastID   string // A query for the greatest id in use.
	arrivals func(options Options) arrival
}

// Models returns every model, the default first.
func Models() []Model { return []Model{payments(), merchants(), trades()} }

// Find returns the model of that name.
func Find(name string) (Model, error) {
	models := Models()
	var names []string
	for _, model := range models {
		names = append(names, model.Name)
	}
	i, err := config.Choose("demo model", name, names)
	if err != nil {
		return Model{}, err
	}
	return models[i], nil
}

// YAML returns the model's waltide.yaml, which leaves the two servers to flags or the environment.
func (m Model) YAML() []byte {
	// Both files are embedded, and a test reads them for every model.
	pipeline, _ := configs.ReadFile(m.Name + ".yaml")
	dashboards, _ := configs.ReadFile(m.Name + ".dashboard.yaml")
	return slices.Concat(pipeline, []byte("\n"), dashboards)
}

// Config returns the parsed [Model.YAML].
func (m Model) Config() (*config.Config, error) {
	return config.Parse(m.Name+".yaml", string(m.YAML()))
}

func (m Model) schema() string {
	schema, _, _ := strings.Cut(m.Table, ".")
	return schema
}
