tables: [{name: t, reload: manual}]
