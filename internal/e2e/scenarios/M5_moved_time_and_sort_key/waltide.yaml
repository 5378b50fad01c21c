tables: [{name: t, time: created_at, ORDER_BY}]
