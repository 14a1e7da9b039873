"""Where the table lies in a sheet."""
