tables: [{name: t, time: at, freeze_after: 12 months, ORDER_BY}]
rollups: [{name: sums, table: t, measures: [{name: total, agg: sum, of: amount}]}]
