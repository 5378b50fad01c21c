tables: [{name: t, exclude: [hiden]}]
