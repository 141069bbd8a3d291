"""What the public classes are built from."""
