"""Bytes to typed columns.

A format's reader gives a `Sheet` of untyped cells. A `Survey` counts how those are spelled,
`inference` turns the counts into a schema, and the schema turns cells into the engine's blocks.
Polars is imported only where a file is large or binary, so modules that use it load late.
"""
