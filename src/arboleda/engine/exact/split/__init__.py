"""Find the best split of one node. `splitter` tries the columns, and `search` the cuts of each."""
