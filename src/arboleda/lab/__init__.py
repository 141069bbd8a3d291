"""Interactive lessons that run the real engine."""
