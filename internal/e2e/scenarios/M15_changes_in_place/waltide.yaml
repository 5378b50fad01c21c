tables: [{name: t, history: true, ORDER_BY}]
