"""The model file: `save` and `load`."""
