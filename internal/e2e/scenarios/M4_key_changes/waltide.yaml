tables: [{name: t, ORDER_BY}, {name: pair, ORDER_BY}]
