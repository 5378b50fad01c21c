tables: [t, {name: added, as: t}]
