"""Forests on a Dask cluster. Workers run the same `methods` code as a local fit."""

from importlib.util import find_spec

if find_spec("distributed") is None:
    raise ModuleNotFoundError(
        'A cluster needs Dask. In a clone of Arboleda, run: pip install ".[dask]"', name="distributed"
    )
