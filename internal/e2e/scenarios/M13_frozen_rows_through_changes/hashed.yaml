hash_key: pepper
tables: [{name: t, time: day, freeze_after: 1 year, hash: id}]
