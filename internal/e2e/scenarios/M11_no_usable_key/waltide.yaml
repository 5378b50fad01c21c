tables: [good, t, later, silent]
