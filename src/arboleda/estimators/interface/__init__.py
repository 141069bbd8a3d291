"""All that other packages may do with an estimator beyond its public methods and attributes."""
