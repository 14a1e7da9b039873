"""From a table's cells to the type and profile of each column.

`survey` counts how the cells are spelled. `decision` turns the counts into a schema, by the rules
in `column_type`, `decimal_mark`, `date_order` and `style`. `profiling` describes the typed values.
"""
