"""Rows to predict or score, read by a model's columns."""
