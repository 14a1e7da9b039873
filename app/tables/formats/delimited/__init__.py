"""Delimited text. `splitting` defines how it is read, and `bulk` is a shortcut for even rows."""
