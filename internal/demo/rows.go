package demo

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// maxShownRows is far more than a visitor can add by pressing a button.
const maxShownRows = 1000

// Rows reads the model's table from PostgreSQL, in its text form, to be shown beside the copy. NULL is nil.
func (m Model) Rows(ctx context.Context, source *pgxpool.Pool) (columns []string, rows [][]*string, err error) {
	result, _ := source.Query(ctx, "SELECT * FROM "+m.Table+" ORDER BY 1 DESC LIMIT $1", pgx.QueryExecModeSimpleProtocol, maxShownRows)
	for _, field := range result.FieldDescriptions() {
		columns = append(columns, field.Name)
	}
	rows, err = pgx.CollectRows(result, func(row pgx.CollectableRow) ([]*string, error) {
		values := make([]*string, len(columns))
		for i, raw := range row.RawValues() {
			if raw != nil {
				values[i] = new(string(raw))
			}
		}
		return values, nil
	})
	return columns, rows, err
}
