"""What the grower knows about a criterion, besides its formulas."""

from arboleda.engine.runtime.compiler import struct


@struct
class Criterion:
    formulas: int
    """Which module of `table.FORMULAS` computes it."""
    is_additive: bool
    """Whether sums over rows are enough to score a cut, and a node predicts its mean.

    If not, no aggregate row is made, each node's targets are sorted, and each node stores its prediction.
    """
    has_direct_gain: bool
    """Whether a cut can be scored from its own sums alone, as the searches in `direct` need."""
    is_squared_error: bool
    """Bounds on a bin's gain, screening and twigs are derived for it alone. On classes it is Gini."""
    is_quadratic: bool
    """Whether the loss grows as the square of the targets' unit, rather than in proportion."""
    needs_positive_sums: bool
    """Whether the targets on each side of a cut must sum to more than zero."""
