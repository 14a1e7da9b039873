"""The mathematics: blocks of rows in, arrays out. No HTTP, SQL or files."""
