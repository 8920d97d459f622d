"""A reader for each kind of file. Each takes bytes, and gives a frame whose index holds the rows' numbers."""
