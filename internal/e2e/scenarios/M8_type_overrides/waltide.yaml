tables: [{name: t, types: {rate: "decimal(7, 2)", whole: Int64, u: UUID, kind: LowCardinality(String), list: Array(String)}}]
