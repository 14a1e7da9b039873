"""Where the table lies in a sheet: below its titles and header, and without its totals."""
