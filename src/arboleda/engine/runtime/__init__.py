"""What every kernel stands on: compiling, vector lanes, memory, threads and random numbers."""
