tables: [{name: t, order_by: s}, {name: other, order_by: s}]
