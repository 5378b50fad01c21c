tables: [{name: t, time: at, ttl: 2 years, history: true, ORDER_BY}]
rollups: [{name: sums, table: t, measures: [{name: total, agg: sum, of: amount}]}]
