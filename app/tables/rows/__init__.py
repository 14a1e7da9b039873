"""Rows to predict or score, read by a model's columns.

`sources` gives raw cells, whatever brought them. `matching` finds the model's columns, `dialect`
settles what a spelling leaves open, and `reader` converts the cells. `shortcuts` spares plain
rows most of that work, and declines all others.
"""
