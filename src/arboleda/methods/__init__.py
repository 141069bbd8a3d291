"""The learning methods as plain functions on NumPy arrays."""
