"""Whole jobs: compare, tune, report."""
