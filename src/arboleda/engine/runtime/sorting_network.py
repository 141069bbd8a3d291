"""Sort a few hundred integers with Batcher's bitonic network, which takes no branch that depends on them."""

from arboleda.engine.runtime.arrays import Ints
from arboleda.engine.runtime.compiler import inlined
from arboleda.engine.runtime.lanes import RUN, exchange_runs, sort_bitonic_run, sort_run


@inlined
def sort_runs(items: Ints, n: int) -> None:
    """Sort the first n items, and whatever follows them in their last run."""
    for start in range(0, n, RUN):
        sort_run(items, start)
    merged = RUN
    while merged < n:
        # Facing each sorted stretch with its neighbour's mirror image leaves two bitonic halves.
        for start in range(merged, n, RUN):
            if start & merged:
                exchange_runs(items, start ^ (2 * merged - RUN), start, True)
        gap = merged >> 1
        while gap >= RUN:
            for start in range(gap, n, RUN):
                if start & gap:
                    exchange_runs(items, start - gap, start, False)
            gap >>= 1
        for start in range(0, n, RUN):
            sort_bitonic_run(items, start)
        merged *= 2
