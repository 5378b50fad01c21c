tables: [{name: t, ORDER_BY}, other]
