"""Bytes to typed columns.

A reader in `formats` gives a `Sheet`: names, and `Chunk`s of untyped cells. `layout` finds its
header and its totals. `schema` surveys how the cells are spelled and decides each column's type,
by which `values` turns chunks into the engine's `Block`s. `ingest` stores those as a dataset,
and `rows` reads them for a model.

Polars is imported only where a file is large or binary, so modules that use it load late.
"""
