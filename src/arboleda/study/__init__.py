"""Whole jobs on a dataset: fit, predict, compare and tune."""
