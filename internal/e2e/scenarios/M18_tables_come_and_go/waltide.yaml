tables: [t, app.*]
