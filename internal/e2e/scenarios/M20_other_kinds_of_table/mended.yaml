tables: [{name: t, exclude: twice}, child]
