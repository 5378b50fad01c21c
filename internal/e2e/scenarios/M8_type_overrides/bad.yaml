tables: [{name: t, types: {id: Int16}}]
