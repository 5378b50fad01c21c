tables: [{name: t, columns: [ID, renamed, b]}]
