"""A table as the growers read it: ranks and bins."""
