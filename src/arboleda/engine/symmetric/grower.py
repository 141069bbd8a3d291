"""The Python side of growing: memory for the stages, and room for the trees."""

from arboleda.engine.boosting.objectives import Objective
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import ROWS_IN_STEP, Floats
from arboleda.engine.symmetric.features import Features, Rules
from arboleda.engine.symmetric.leaf_steps import new_nodes
from arboleda.engine.symmetric.loop import Stages, boost
from arboleda.engine.symmetric.search import Splits, new_search
from arboleda.engine.symmetric.sketch import new_sketch
from arboleda.engine.tree_buffer import TreeBuffer


class SymmetricGrower:
    """Grows trees on the objective's scores, on one thread, and adds them to the scores and to `buffer`.

    It has a learning rate for each tree that it may grow.
    """

    def __init__(
        self,
        features: Features,
        rules: Rules,
        objective: Objective,
        n_columns: int,
        learning_rates: Floats,
        seed: int,
    ) -> None:
        sketch = new_sketch(n_columns, features.n_training)
        self._stages = allocate(
            Stages,
            features=features,
            rules=rules,
            objective=objective,
            sketch=sketch,
            search=new_search(features.n_features, rules, sketch.n_channels),
            splits=allocate(Splits, rules.depth),
            nodes=new_nodes(rules.depth, features.n_training),
            leaves=features.n_rows + ROWS_IN_STEP,
            listed=2 << rules.depth,
        )
        most_leaves = min(1 << rules.depth, features.n_training)
        self._largest_tree = 2 * most_leaves, most_leaves * (n_columns > 1), 0, 0
        self._seed, self.buffer = seed, TreeBuffer(n_columns, len(learning_rates))
        self._learning_rates = learning_rates

    def grow(self, n_trees: int) -> None:
        buffer = self.buffer
        buffer.reserve([size * n_trees for size in self._largest_tree], 4.0)
        boost(
            self._stages,
            self._seed,
            self._learning_rates,
            buffer.storage.packed,
            buffer.n_trees,
            buffer.n_trees + n_trees,
        )
        buffer.n_trees += n_trees
