tables: [{name: t, ORDER_BY, types: {tz: String, d: String, n: String, p: String, a: String, an: string}}]
