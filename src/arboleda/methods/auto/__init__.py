"""The default model: a blend of bagged boosters, which chooses its own settings on held-out rows."""
