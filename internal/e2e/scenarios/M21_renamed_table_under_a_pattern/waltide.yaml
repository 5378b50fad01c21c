batch: {max_bytes: 20KB}
tables: [{name: public.*, exclude: cvv}]
