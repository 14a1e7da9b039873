"""Tries the families within a time budget, and blends the best."""
