"""`arboleda warmup`."""

import arboleda


def warmup() -> None:
    """Compile everything now, for example while building a container."""
    arboleda.warmup()
    print("Everything is compiled.")
