"""One reader for each file format. `detection` lists them, and says how to add one."""
