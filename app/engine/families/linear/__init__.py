"""Linear models: a basis, a penalty and a solver, fitted from summaries of the rows."""
