"""A reader for each file format, and the search for the header and the rows of data."""
