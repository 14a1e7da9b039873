"""A fitted model as a pipeline of array steps. It needs NumPy alone, and knows of no family."""
