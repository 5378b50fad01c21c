// Package rollup keeps measures by minute, hour and day, and answers queries from them.
//
// Nothing is ever incremented. The versions above a watermark name the minutes that may have changed; those are
// computed again from current rows, and the groups that differ are written with a new generation. Hours follow the
// generations of minutes in the same way, and days those of hours. Every step can be repeated, so a crash or a
// replay costs only time.
//
// Two lanes share the work. The live lane keeps the open days' minutes and additive measures within a moment of the
// mirror. The sweep does all that is slower: sealed days, exact states, and the ledger of restatements. They never
// write the same row, and only a finished sweep moves the stored watermark.
//
// A new definition or a reloaded table gets new tables, which are filled beside the old ones and swapped in.
package rollup
