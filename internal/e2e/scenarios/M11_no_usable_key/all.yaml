tables: [public.*]
