"""Compiled kernels: rank, split, partition, grow, prune, walk. Arrays in, arrays out."""
