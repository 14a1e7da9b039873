"""The `ordinate` command."""
