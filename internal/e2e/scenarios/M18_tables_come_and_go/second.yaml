tables: [{name: added, history: true}, app.*]
