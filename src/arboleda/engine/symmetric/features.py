"""The binned table as this grower reads it, and the rules that its trees grow by."""

from arboleda.engine.runtime.arrays import Bytes, Flags, Floats, Longs
from arboleda.engine.runtime.compiler import struct


@struct
class Features:
    """The rows that train come first, in random order, and those that are held out follow."""

    n_features: int
    n_training: int
    n_rows: int
    bins: Bytes
    """As (features, rows), with ROWS_IN_STEP to spare. Values are in bins from 1, and NaN in bin 0."""
    n_bins: Longs
    has_missing: Flags
    columns: Longs
    """What the trees call each feature."""
    edge_starts: Longs
    edges: Floats
    """Bin b holds the values up to edge b - 1."""
    monotonic: Longs
    """1 if scores may only rise with it, -1 if only fall, else 0."""
    chances: Floats
    """How likely a level is to try it."""
    gains: Floats
    """What its splits have gained so far."""


@struct
class Rules:
    depth: int
    n_cuts: int
    """About how many cuts of a feature a level tries."""
    row_share: float
    """Of the training rows, that choose a tree's splits. All of them set its leaves."""
    l2: float
    longest_step: float
