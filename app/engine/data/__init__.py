"""Tables as solvers see them: split into parts, encoded, and read in batches."""
