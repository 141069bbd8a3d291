"""Every constructor argument, once: the values that it allows and what it means."""

import textwrap
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, dataclass_transform

from sklearn.utils._param_validation import HasMethods, Interval, RealNotInt, StrOptions

from arboleda.engine.exact.criteria.table import criterion_names
from arboleda.estimators.common.constraints import monotonic_by_position
from arboleda.methods.tree import TreeSettings
from arboleda.table.schema import Schema

Class = TypeVar("Class", bound=type)


class Parameter(NamedTuple):
    allowed: list[Any]
    """In the notation of scikit-learn's parameter validation, whose errors users know."""
    meaning: str


def whole(least: int) -> Interval:
    return Interval(Integral, least, None, closed="left")


def choice(*options: str) -> StrOptions:
    return StrOptions(set(options))


NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
FRACTION = Interval(RealNotInt, 0, 1, closed="right")
OPEN_FRACTION = Interval(Real, 0, 1, closed="neither")

PARAMETERS = {
    "splitter": Parameter(
        [choice("best", "random")], '"best" tries every cut of a feature; "random" draws one cut for each.'
    ),
    "max_depth": Parameter([whole(1), None], "The most splits from root to leaf. None sets no limit."),
    "min_samples_split": Parameter(
        [whole(2), FRACTION], "The fewest rows that a node needs to split: a number, or a fraction of all."
    ),
    "min_samples_leaf": Parameter(
        [whole(1), Interval(RealNotInt, 0, 1, closed="neither")],
        "The fewest rows in a leaf: a number, or a fraction of all.",
    ),
    "min_weight_fraction_leaf": Parameter(
        [Interval(Real, 0, 0.5, closed="both")], "The least share of the total weight in a leaf."
    ),
    "max_features": Parameter(
        [whole(1), FRACTION, choice("sqrt", "log2"), None],
        'How many features a split tries: a number, a fraction, "sqrt", "log2", or None for all.',
    ),
    "max_leaf_nodes": Parameter([whole(2), None], "Grow the best splits first, up to this many leaves."),
    "min_impurity_decrease": Parameter(
        [NOT_NEGATIVE], "The least that a split must lower the impurity, weighted by the node's share."
    ),
    "ccp_alpha": Parameter(
        [NOT_NEGATIVE], "The cost of a leaf in cost-complexity pruning; 0 prunes nothing."
    ),
    "monotonic_cst": Parameter(
        ["array-like", dict, None],
        "For each feature, 1 if predictions may only rise with it, -1 only fall, or 0; "
        "or a dict of these by name or position.",
    ),
    "categorical_features": Parameter(
        ["array-like", choice("from_dtype"), None],
        "Numeric columns to treat as categories: a mask, indices or names. "
        "Text and categorical columns are always categories.",
    ),
    "class_weight": Parameter(
        [dict, list, choice("balanced"), None],
        'A weight for each class, as a dict (a list of them for several outputs), or "balanced".',
    ),
    "random_state": Parameter(["random_state"], "A seed or a RandomState. None draws from NumPy's own."),
    "estimator": Parameter(
        [HasMethods(["fit", "predict"]), None],
        "The learner. A tree of Arboleda's or scikit-learn's runs on the engine; None is a tree.",
    ),
    "n_estimators": Parameter([whole(1)], "How many learners to fit."),
    "bootstrap": Parameter(["boolean"], "Whether rows are drawn with replacement."),
    "max_samples": Parameter(
        [whole(1), Interval(RealNotInt, 0, None, closed="neither"), None],
        "How many rows (or groups) each learner draws: a number, a fraction, or None for all.",
    ),
    "oob_score": Parameter(
        ["boolean", callable],
        "Whether to score each row by the learners that did not draw it: by accuracy or R2, "
        "or by the given metric(y_true, y_pred).",
    ),
    "n_jobs": Parameter(
        [whole(1), Interval(Integral, None, -1, closed="right"), None],
        "Threads; -1 is every core. None is one, or what joblib.parallel_config says. Results do not vary.",
    ),
    "verbose": Parameter(["verbose"], "Whether to show a progress bar on standard error."),
    "warm_start": Parameter(["boolean"], "Whether fit keeps the learners that it has and adds to them."),
    "learning_rate": Parameter(
        [Interval(Real, 0, None, closed="neither")], "The factor on each round's contribution."
    ),
    "subsample": Parameter(
        [Interval(Real, 0, 1, closed="right")],
        "The share of rows that each round draws, without replacement.",
    ),
    "n_iter_no_change": Parameter(
        [whole(1), None],
        "Stop after this many rounds without a better validation loss, and keep the best round.",
    ),
    "validation_fraction": Parameter(
        [OPEN_FRACTION], "The share of rows that early stopping holds out, unless fit gets X_val and y_val."
    ),
    "tol": Parameter(
        [NOT_NEGATIVE],
        "The least fall in validation loss that counts; for a regressor whose first loss is below 1, "
        "as a share of that loss.",
    ),
}


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_parameters(cls: Class) -> Class:
    """Make the constructor from the annotated fields, and from them too the checks and the docstring.

    A field is described by the nearest `_own_parameters` among the class's ancestors, or by `PARAMETERS`.
    """
    described = dict(PARAMETERS)
    for ancestor in reversed(cls.__mro__):
        described |= vars(ancestor).get("_own_parameters", {})
    summary = cls.__doc__ or " "
    cls.__doc__ = summary  # or dataclass spends time on writing one
    dataclass(cls, kw_only=True, eq=False, repr=False)
    known = [field for field in fields(cls) if field.name in described]
    known.sort(key=lambda field: field.name if field.kw_only else "")
    cls._parameter_constraints = {field.name: described[field.name].allowed for field in known}  # type: ignore[attr-defined]
    entries = (
        f"{field.name} : default={field.default!r}\n    {described[field.name].meaning}" for field in known
    )
    cls.__doc__ = summary.rstrip() + textwrap.indent(
        "\n\nParameters\n----------\n" + "\n".join(entries), "    "
    )
    return cls


def _criterion(for_classes: bool, remark: str = "") -> Parameter:
    names = criterion_names(for_classes)
    listed = ", ".join(f'"{name}"' for name in names)
    return Parameter([choice(*names)], f"What a split lowers, one of {listed}.{remark}")


CLASS_CRITERION = _criterion(for_classes=True, remark=' "error" is the weighted misclassification.')
NUMBER_CRITERION = _criterion(for_classes=False)


def tree_settings(source: Any, schema: Schema | None = None) -> TreeSettings:
    """The settings that an estimator, ours or scikit-learn's, has as attributes.

    To grow trees by them, give the `schema`, which says where the columns are that constraints name.
    """
    names = (name for name in TreeSettings.__dataclass_fields__ if hasattr(source, name))
    settings = {name: getattr(source, name) for name in names}
    if schema is not None:
        settings["monotonic_cst"] = monotonic_by_position(settings.get("monotonic_cst"), schema)
    return TreeSettings(**settings)
