package snapshot

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waltide/waltide/schema"
)

// Range is a run of pages in every leaf of a table, up to but not including its second number.
type Range = [2]uint32

// Layout is the size of each of a table's leaves.
type Layout []leafSize

type leafSize struct {
	Pages int64
	// Bytes includes the large values, which lie outside the pages.
	Bytes int64
}

// Measure reads a table's size. Pages that are added later hold no row that the snapshot can see.
func (r *Reader) Measure(ctx context.Context, shape *schema.Shape) (layout Layout, err error) {
	err = r.InSnapshot(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT coalesce(pg_relation_size(oid), 0) / current_setting('block_size')::int, coalesce(pg_table_size(oid), 0)
			FROM unnest($1::oid[]) oid`, shape.LeafOIDs())
		layout, err = pgx.CollectRows(rows, pgx.RowToStructByPos[leafSize])
		return err
	})
	return layout, err
}

// Bytes estimates the size of some ranges.
func (l Layout) Bytes(ranges ...Range) (bytes int64) {
	for _, pages := range ranges {
		for _, leaf := range l {
			if inside := min(leaf.Pages, int64(pages[1])) - int64(pages[0]); inside > 0 {
				bytes += int64(float64(leaf.Bytes) * float64(inside) / float64(leaf.Pages))
			}
		}
	}
	return bytes
}

// Total estimates the size of the whole table.
func (l Layout) Total() int64 { return l.Bytes(Range{0, math.MaxUint32}) }

// split cuts the pages that are not done into ranges of about the given size.
func (l Layout) split(done []Range, bytes int64) (ranges []Range) {
	var end uint32
	for _, leaf := range l {
		end = max(end, uint32(leaf.Pages))
	}
	var page uint32
	for _, finished := range append(slices.Clone(done), Range{end, end}) {
		for stop := min(finished[0], end); page < stop; {
			step := min(max(bytes/max(l.Bytes(Range{page, page + 1}), 1), 1), int64(stop-page))
			ranges = append(ranges, Range{page, page + uint32(step)})
			page += uint32(step)
		}
		page = max(page, finished[1])
	}
	return ranges
}

// Merge returns the sorted ranges with one more, joining those that touch.
func Merge(done []Range, pages Range) (merged []Range) {
	all := append(slices.Clone(done), pages)
	slices.SortFunc(all, func(a, b Range) int { return cmp.Compare(a[0], b[0]) })
	for _, next := range all {
		if last := len(merged) - 1; last >= 0 && next[0] <= merged[last][1] {
			merged[last][1] = max(merged[last][1], next[1])
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
