"""The kinds of model that can be fitted, one to a folder."""
