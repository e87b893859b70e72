"""`sess browse`: the tree as a terminal app."""
