batch: {max_bytes: 256KiB}
tables: [{name: t, ORDER_BY}]
