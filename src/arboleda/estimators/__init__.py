"""The scikit-learn classes: parameters and validation, then one call to a method."""
