tables: [{name: t, types: {at: String}}, n]
