tables: [parent, scratch, seen, piece, absent]
