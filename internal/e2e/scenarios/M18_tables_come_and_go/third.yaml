tables: [{name: t, order_by: s}, {name: added, as: extra, history: true}]
