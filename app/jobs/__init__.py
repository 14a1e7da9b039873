"""Runs fits outside the server process."""
