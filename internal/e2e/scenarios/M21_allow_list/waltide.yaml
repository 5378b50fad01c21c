tables: [{name: t, columns: [id, a]}]
