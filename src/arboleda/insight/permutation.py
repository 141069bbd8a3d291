"""Permutation importance: how far the score falls when a column, or a group of them, is shuffled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import narwhals as nw
import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import _safe_indexing, check_random_state, check_scalar

from arboleda.engine.explain.permutation import Borrower
from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.runtime.threads import map_in_order, spans
from arboleda.estimators.common.base import Estimator
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.estimators.quantile import RandomForestQuantileRegressor
from arboleda.insight.importance import Importances
from arboleda.insight.pipelines import Steps, input_names
from arboleda.insight.ready_scorer import Results, Scorer, stack
from arboleda.insight.training_table import forest_and_table
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.problem import checked_weights

ColumnGroups = Mapping[str, Sequence[str | int]] | Sequence[Sequence[str | int]]

_CELLS_AT_ONCE = 1 << 23


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    oob: bool = False,
    scoring: Any = None,
    n_repeats: int = 5,
    column_groups: ColumnGroups | None = None,
    sample_weight: Any = None,
    max_samples: int | float = 1.0,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Any:
    """The fall in the model's score when each column is shuffled, `n_repeats` times over.

    With `oob`, X and y are a forest's training table, and the trees that left a row out predict it.
    `column_groups` lists columns to shuffle together, by name or position: {"place": ["lat", "lon"]}, or a
    list of lists. Other arguments are scikit-learn's, and `n_jobs` defaults to the model's.
    Of a `Pipeline`, the columns of X are shuffled, before its steps.
    Gives `Importances`, or a dict of them if `scoring` has several metrics.
    """
    check_scalar(n_repeats, "n_repeats", Integral, min_val=1)
    steps = Steps(model)
    if not isinstance(steps.model, Estimator):
        raise TypeError(
            "permutation_importance takes one of Arboleda's estimators, or a pipeline that ends in one, "
            f"not a {type(steps.model).__name__}. For others, use sklearn.inspection.permutation_importance."
        )
    fitted = FittedModel(steps.model, "oob=True" if oob else "permutation_importance")
    n_threads = fitted.n_threads if n_jobs is None else effective_n_jobs(n_jobs)
    names, group_of = _groups(column_groups, input_names(X) if steps.transformers else fitted.column_names)
    given, X, in_bag, weights = X, steps.transform(X), None, None
    if oob:
        _, bag, problem = forest_and_table(fitted, X, y, sample_weight)
        matrix, weights, in_bag = problem.X, problem.weights, bag.in_bag(n_threads=n_threads)
        rows = np.flatnonzero((weights > 0) & ~in_bag.all(axis=0))
    else:
        matrix = fitted.encode(X)
        rows = np.arange(matrix.shape[0])
        weights = None if sample_weight is None else checked_weights(sample_weight, len(rows))
    random = np.random.RandomState(check_random_state(random_state).randint(2**31))
    rows, scorer = _at_most(rows, max_samples, random), Scorer.of(fitted, scoring, X, y, weights)
    n_rows, table = matrix.shape[0], given if steps.transformers else matrix
    table = table.tocsr() if hasattr(table, "tocsr") else table
    if len(rows) < n_rows:
        table, scorer = _safe_indexing(table, rows), scorer.on(rows)
        in_bag = None if in_bag is None else in_bag[:, rows]

    def score_table(table: Any) -> Results:
        matrix = fitted.encode(steps.transform(table)) if steps.transformers else table
        if in_bag is None:
            return scorer.of_matrix(matrix)
        sums, totals = _sums(fitted.ensemble, matrix, in_bag, n_threads)
        return scorer.of_scores((sums / totals[:, None])[:, None])

    donors = _shuffles(len(rows), n_repeats, random)
    if not steps.transformers and (oob or _predicts_from_a_sum(fitted)):
        baseline, *shuffled = _score_by_rerouting(scorer, table, group_of, donors, in_bag, n_threads)
    else:
        baseline, *shuffled = map(score_table, _shuffled_tables(table, group_of, donors))
    title = "Out-of-bag permutation importance" if oob else "Permutation importance"
    results = {
        metric: Importances.of(
            names, baseline[metric] - after.reshape(-1, n_repeats), title, f"fall in {metric}"
        )
        for metric, after in stack(shuffled).items()
    }
    return results if scorer.has_several_metrics or len(results) > 1 else results.popitem()[1]


def _predicts_from_a_sum(model: FittedModel) -> bool:
    """Whether its predictions follow from a weighted sum of trees that read X itself."""
    if not model.has_only_trees or isinstance(model.estimator, RandomForestQuantileRegressor):
        return False
    return model.ensemble.rule != "median" and model.ensemble.derived is None


def _score_by_rerouting(
    scorer: Scorer, X: Any, group_of: Ints, donors: Longs, in_bag: Flags | None, n_threads: int
) -> Iterator[Results]:
    """The score as it is, then for each group with each shuffle. Only changed paths are walked again."""
    ensemble, n_repeats = scorer.model.ensemble, donors.shape[1]
    sums, totals = _sums(ensemble, X, in_bag, n_threads)
    own_scores = (sums / totals[:, None])[:, None]
    yield (baseline := scorer.of_scores(own_scores))

    borrower = Borrower(ensemble.scoring_trees, ensemble.tree_weights, ensemble.tree_columns, X, in_bag)

    def shuffled(
        group_of: Ints, donors: Longs, digest: Callable[[Floats, slice], Floats]
    ) -> Iterator[Floats]:
        def work(block: range) -> Floats:
            rows = slice(block.start, block.stop)
            scores = borrower.changes(rows, group_of, donors).reshape(len(block), -1, sums.shape[1])
            scores += sums[rows, None]
            scores /= totals[rows, None, None]
            return digest(scores, rows)

        return map_in_order(work, borrower.blocks(int(group_of.max()) + 1, donors.shape[1]), n_threads)

    if scorer.is_mean_loss:
        own = scorer.losses(own_scores)
        rises = shuffled(
            group_of, donors, lambda scores, rows: (scorer.losses(scores, rows) - own[rows]).sum(0)
        )
        yield {scorer.metric: baseline[scorer.metric] - sum(rises)}
        return
    # Any other metric needs all the rows at once, so it gets a few groups at a time.
    n_variants = _CELLS_AT_ONCE // sums.size
    for groups in spans(int(group_of.max()) + 1, n_variants // n_repeats):
        chosen = np.where((group_of >= groups.start) & (group_of < groups.stop), group_of - groups.start, -1)
        for repeats in spans(n_repeats, n_variants):
            yield scorer.of_scores(np.concatenate(list(shuffled(chosen, donors[:, repeats], lambda s, _: s))))


def _sums(ensemble: Ensemble, X: Any, in_bag: Flags | None, n_threads: int) -> tuple[Floats, Floats]:
    """Each row's sum over the trees that count for it, and what that is divided by to give its scores."""
    sums = np.tile(ensemble.starting_scores, (X.shape[0], 1))
    sums = ensemble.add_scores(X, sums, n_threads, None if in_bag is None else np.ascontiguousarray(in_bag))
    totals = np.full(X.shape[0], ensemble.tree_weights.sum() if ensemble.rule == "mean" else 1.0)
    return sums, totals - (0 if in_bag is None else in_bag.sum(axis=0))


def _shuffled_tables(X: Any, group_of: Ints, donors: Longs) -> Iterator[Any]:
    """X as it is, then with each group shuffled in each way. It is an array, a CSR matrix or a frame."""
    yield X
    frame = nw.from_native(X, pass_through=True)
    for group in range(group_of.max() + 1):
        for rows in donors.T:
            if isinstance(frame, nw.DataFrame):
                names = [name for name, own in zip(frame.columns, group_of, strict=True) if own == group]
                yield frame.with_columns(frame.get_column(name)[rows] for name in names).to_native()
            elif hasattr(X, "tocsr"):
                kept, borrowed = X.copy(), X[rows]
                kept.data[group_of[kept.indices] == group] = 0
                borrowed.data[group_of[borrowed.indices] != group] = 0
                yield kept + borrowed
            else:
                cells = X if isinstance(X, np.ndarray) else np.array(X, object)
                yield np.where(group_of == group, cells[rows], cells)


def _shuffles(n_rows: int, n_repeats: int, random: np.random.RandomState) -> Longs:
    """As (rows, repeats). They are the ones that scikit-learn makes from the same seed."""
    step, donors = np.arange(n_rows), [np.arange(n_rows)]
    for _ in range(n_repeats):
        random.shuffle(step)
        donors.append(donors[-1][step])
    return np.column_stack(donors[1:])


def _at_most(rows: Longs, max_samples: int | float, random: np.random.RandomState) -> Longs:
    if not len(rows):
        raise ValueError("Every tree drew every row, so none is out of bag. Grow more trees.")
    if isinstance(max_samples, Integral):
        wanted = check_scalar(max_samples, "max_samples", Integral, min_val=1)
    else:
        check_scalar(max_samples, "max_samples", Real, min_val=0, max_val=1, include_boundaries="right")
        wanted = max(1, int(max_samples * len(rows)))
    return rows if wanted >= len(rows) else np.sort(random.choice(rows, wanted, replace=False))


def _groups(column_groups: ColumnGroups | None, names: list[str]) -> tuple[list[str], Ints]:
    """Each group's name and each column's group. A group takes the place of its first column."""
    given = [] if column_groups is None else column_groups
    labelled = list(given.items()) if isinstance(given, Mapping) else [(None, group) for group in given]
    place: dict[Any, int] = {key: index for index, name in enumerate(names) for key in (index, name)}
    labels, leader, seen = list(names), np.arange(len(names)), set()
    for label, group in labelled:
        if isinstance(group, str) or not np.iterable(group) or not len(group):
            raise ValueError(f"Each of column_groups must be a list of columns, but one is {group!r}.")
        for column in group:
            if column not in place:
                raise ValueError(f"column_groups names {column!r}, but the model has no such column.")
            if place[column] in seen:
                raise ValueError(f"column_groups has the column {column!r} more than once.")
            seen.add(place[column])
        members = [place[column] for column in group]
        leader[members] = min(members)
        labels[min(members)] = (
            " + ".join(names[member] for member in members) if label is None else str(label)
        )
    leaders, group_of = np.unique(leader, return_inverse=True)
    return [labels[index] for index in leaders], group_of.astype(np.int32)
