"""Ordinate: a table in, a regression model out."""
