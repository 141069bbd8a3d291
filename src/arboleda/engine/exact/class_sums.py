"""Sum rows' weights by class. Each sum is a vector, so that neighbouring rows do not wait for one cell."""

from arboleda.engine.runtime.allocation import allocate, unused, zeros
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, struct
from arboleda.engine.runtime.lanes import WIDTH, Lanes, load, splat, store


@struct
class ClassSums:
    cell_of_row: Ints
    cells: Floats
    """Up to two vectors for each class and a spare one. They are zeros between uses."""


def new_class_sums(n_classes: int, room: int) -> ClassSums:
    if n_classes <= 2:
        return unused(ClassSums)
    return allocate(ClassSums, cell_of_row=room, cells=zeros(WIDTH * (2 * n_classes + 1)))


@inlined
def take_vector(sums: ClassSums, number: int) -> Lanes:
    """Read a vector of cells, and clear it."""
    cells = load(sums.cells, number * WIDTH)
    store(sums.cells, number * WIDTH, splat(0.0))
    return cells
