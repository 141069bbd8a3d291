"""Giving a file to a saved model: reading it as the model needs, and writing predictions and reasons."""
