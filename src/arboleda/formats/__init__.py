"""The model file, and exports to other tools."""
