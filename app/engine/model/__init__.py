"""A trained model, and what it answers."""
