"""Tries the families' candidates within a time budget, and blends the best. It has no solver."""
