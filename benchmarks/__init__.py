"""Ordinate beside its peers. Run `make bench`; `make bench ARGS=--help` lists the cases."""
