"""From a table's cells to the type and profile of each column."""
