"""Data frames and arrays, turned into a `Schema` and a matrix of floats: all that an estimator needs."""
