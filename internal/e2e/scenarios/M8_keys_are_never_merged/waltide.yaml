tables: [t, n]
