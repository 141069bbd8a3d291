"""Files and data frames, turned into a schema and numeric columns."""
