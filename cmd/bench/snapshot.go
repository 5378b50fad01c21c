//go:build linux

package main

import (
	"context"
	"fmt"
)

// snapshot times the first copy, from the start of a contender that has created nothing yet.
func snapshot(data dataset) func(context.Context, *lab, int64) error {
	return func(ctx context.Context, l *lab, size int64) error {
		perTable := max(1, size/int64(len(data.tables)))
		if err := data.create(ctx, l, perTable, perTable); err != nil {
			return err
		}
		e, err := l.expect(ctx, data, perTable)
		if err != nil {
			return err
		}
		contenders, err := l.contenders(data, false, true)
		if err != nil {
			return err
		}
		for _, c := range contenders {
			if err := l.race(ctx, c, e, e.source.rows, "rows"); err != nil {
				return err
			}
		}

		var copies []string
		for _, table := range data.tables {
			copies = append(copies, fmt.Sprintf("COPY %s.%s TO '/dev/null' (FORMAT binary)", data.schema, table))
		}
		return l.floor(ctx, e.source.rows, "rows", copies...)
	}
}
