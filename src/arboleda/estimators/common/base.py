"""What all estimators share: an all-or-nothing fit, the columns, and the two kinds of target."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import validate_parameter_constraints

from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.common.attributes import derived, fitted, unfitted_state
from arboleda.estimators.common.fingerprint import fingerprint
from arboleda.estimators.common.lazy import by_partition
from arboleda.estimators.common.parameters import (
    CLASS_CRITERION,
    NUMBER_CRITERION,
    Parameter,
    with_parameters,
)
from arboleda.estimators.common.profile import GLANCE_ROWS, Profile
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.common.targets import (
    as_numbers,
    as_targets,
    as_weights,
    class_codes,
    class_weights,
    find_classes,
)
from arboleda.messages.quoting import quoted
from arboleda.methods.ensemble import Ensemble, by_row_blocks
from arboleda.methods.problem import Problem
from arboleda.table.few_rows import encode_few_rows
from arboleda.table.frames import as_table, is_plain_matrix
from arboleda.table.schema import Schema

View = TypeVar("View")

_FEW_ROWS = 16
"""Asking joblib for a number of threads, or planning blocks, would take longer than predicting these."""
_MATTERS = 0.01
"""The share of importance from which drift in a column is worth a warning."""


@with_parameters
class Estimator(BaseEstimator):
    """Fitted state is the attributes that are declared `fitted`. Whatever follows from them is a property."""

    random_state: Any = None
    categorical_features: Any = None

    schema_ = fitted[Schema]()
    n_outputs_ = fitted[int]()
    classes_ = fitted[Any]()
    """A classifier's sorted labels; a list of such arrays if there are several outputs."""
    ensemble_ = fitted[Ensemble]()
    """Only if trees make all of the predictions."""
    source_ = fitted[dict[str, Any]]()
    """How the training file was read, if a command fitted the model."""
    record_ = fitted[dict[str, Any]]()
    """When and on what a command fitted the model, and how it scored."""
    profile_ = fitted[Profile]()
    """A summary of each training column, unless the table was sparse."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]]
    _own_parameters: ClassVar[dict[str, Parameter]] = {}
    _takes_several_outputs: ClassVar[bool] = False
    _takes_column_of_targets: ClassVar[bool] = False

    @derived
    def n_features_in_(self) -> int:
        return self._schema.n_features

    @derived
    @on_snapshot
    def feature_names_in_(self) -> NDArray[np.object_]:
        if self._schema.names is None:
            raise AttributeError(f"This {type(self).__name__} was fitted without feature names.")
        return np.array(self._schema.names, object)

    @property
    @on_snapshot
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """Which features are categories; None if none is."""
        return self._schema.categorical.copy() if self._schema.has_categories else None

    @property
    @on_snapshot
    def feature_importances_(self) -> Floats:
        """Each feature's share of the impurity that splits remove. It favours features with many values."""
        return self._view("importances", lambda: self._ensemble.importances()).copy()

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._takes_several_outputs
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__().copy()
        state.pop("_views", None)
        return state

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """A copy to fit, whose state this estimator takes only if the fit ends well.

        The copy starts unfitted, unless this is a warm start.
        """
        self._validate_params()
        with self._revision() as draft:
            if not getattr(self, "warm_start", False):
                draft.__dict__ = unfitted_state(draft)
            draft._forget_assessment()
            yield draft

    def _forget_assessment(self) -> None:
        """What was learned about the trees as a whole does not hold once they change."""
        self.__dict__.pop("record_", None)
        ensemble = vars(self).get("ensemble_")
        if ensemble is not None and (ensemble.calibration or ensemble.threshold):
            self.ensemble_ = replace(ensemble, calibration=None, threshold=None)

    @contextmanager
    def _revision(self) -> Iterator[Self]:
        """A copy to change, whose state this estimator then takes in one step, as `snapshot` needs."""
        draft = object.__new__(type(self))
        draft.__dict__ = vars(self).copy()
        draft.__dict__.pop("_views", None)
        yield draft
        draft.__dict__.pop("_views", None)
        self.__dict__ = draft.__dict__

    def _validate_params(self) -> None:
        """As scikit-learn does, but for the defaults, which need no check."""
        defaults = self.__dataclass_fields__
        changed = {
            name: value
            for name, value in vars(self).copy().items()  # another thread may add a view
            if name in self._parameter_constraints
            and value is not getattr(defaults.get(name), "default", self)
        }
        validate_parameter_constraints(self._parameter_constraints, changed, type(self).__name__)

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> Problem:
        """Learn the columns and classes, which a warm start keeps instead, and check the table."""
        self._check_learner()
        is_known = self.__sklearn_is_fitted__()
        if is_known:
            X = self._matrix(X)
        else:
            self.schema_, X = Schema.learn(X, self._categorical_features)
        problem = self._problem(X, y, sample_weight, learns=not is_known)
        # A warm start keeps the summary of the table that the columns were learned from.
        if not is_known and isinstance(X, np.ndarray):
            self.profile_ = Profile.of(X, self.schema_)
        return problem

    def _check_learner(self) -> None:
        """For an estimator that is given its learner, whether it can use that one."""

    @property
    def _categorical_features(self) -> Any:
        """The parameter, wherever it was set."""
        return self.categorical_features

    def _problem(self, X: Any, y: Any, sample_weight: Any = None, learns: bool = False) -> Problem:
        """An encoded X with its targets. Unless it `learns` them, they must be like those of the fit."""
        owner = type(self).__name__
        y = as_targets(y, X.shape[0], owner, self._takes_several_outputs, not self._takes_column_of_targets)
        if learns:
            self.n_outputs_ = y.shape[1]
        elif y.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {y.shape[1]} outputs, but {owner} was fitted on {self.n_outputs_}.")
        weights = None if sample_weight is None else as_weights(sample_weight, len(y))
        return self._encoded_problem(X, *self._read_targets(y, weights, learns))

    def _encoded_problem(self, X: Any, targets: NDArray[Any], weights: Floats | None) -> Problem:
        counts = self._class_counts
        categorical = self.schema_.categorical if self.schema_.has_categories else None
        return Problem.of(X, targets, bool(counts), weights, categorical, counts)

    @property
    def _class_counts(self) -> tuple[int, ...]:
        """How many classes each output has; empty for numbers."""
        return ()

    def _read_targets(
        self, y: NDArray[Any], weights: Floats | None, learns: bool
    ) -> tuple[NDArray[Any], Floats | None]:
        """Class codes or numbers as (rows, outputs), and the weights with any `class_weight` in them."""
        raise NotImplementedError

    def _matrix(self, X: Any, check_names: bool = True) -> Any:
        """X as the engine takes it."""
        schema = self._schema
        if is_plain_matrix(X) and X.shape[1] == schema.n_features and not schema.has_categories:
            matrix, has_names = X, False
        elif (matrix := encode_few_rows(X, schema)) is not None:
            has_names = True
        else:
            table = as_table(X)
            matrix, has_names = schema.encode(table, type(self).__name__), table.names is not None
        if has_names == (schema.names is None) and check_names and "is_member_" not in vars(self):
            has, fitted = ("has", "without") if has_names else ("does not have valid", "with")
            message = f"X {has} feature names, but {type(self).__name__} was fitted {fitted} feature names"
            warnings.warn(message, UserWarning, stacklevel=5)
        return matrix

    def _warn_of_drift(self, matrix: Any) -> None:
        if (
            matrix.shape[0] < GLANCE_ROWS
            or "profile_" not in vars(self)
            or not isinstance(matrix, np.ndarray)
        ):
            return
        has_changed = self.profile_.gross_changes(matrix)
        if not has_changed.any():
            return
        shares = getattr(self, "feature_importances_", np.ones(len(has_changed)))
        columns = [at for at in np.argsort(-shares) if has_changed[at] and shares[at] >= _MATTERS]
        if names := [
            quoted(self.schema_.names[at]) if self.schema_.names else f"column {at}" for at in columns
        ]:
            warnings.warn(
                f"X has drifted from the training rows: most of {', '.join(names[:5])} is missing, unseen or "
                "out of range, so the predictions may be poor. arboleda.drift(model, X) has the details.",
                stacklevel=5,
            )

    def _scores(self, X: Any, check_names: bool = True) -> Floats:
        matrix = self._matrix(X, check_names)
        self._warn_of_drift(matrix)
        return self._scores_of_matrix(matrix)

    def _scores_of_matrix(self, matrix: Any) -> Floats:
        return self.ensemble_.scores(matrix, self._threads_for(matrix))

    def _predict(self, X: Any, check_names: bool = True) -> NDArray[Any]:
        matrix = self._matrix(X, check_names)
        if matrix.shape[0] <= _FEW_ROWS:
            return self._predict_block(matrix)
        self._warn_of_drift(matrix)
        return by_row_blocks(self._predict_block, matrix, sum(self._class_counts) or self.n_outputs_)

    def _predict_block(self, matrix: Any) -> NDArray[Any]:
        return self._predictions(self._scores_of_matrix(matrix))

    def _predictions(self, scores: Floats) -> NDArray[Any]:
        raise NotImplementedError

    @property
    def _schema(self) -> Schema:
        try:
            return self.schema_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' before using it."
            ) from None

    @property
    def _ensemble(self) -> Ensemble:
        if self._schema and "ensemble_" not in vars(self):
            raise AttributeError(f"This {type(self).__name__} is not made of Arboleda's trees.")
        return self.ensemble_

    @property
    def _rule(self) -> Ensemble:
        """What turns scores into probabilities and classes."""
        return self.ensemble_

    def _view(self, name: str, build: Callable[[], View]) -> View:
        """Something that follows from the fitted state: built on first use, and never saved."""
        if name not in vars(self).get("_views", ()):
            view = build()
            self.__dict__.setdefault("_views", {})[name] = view
        return vars(self)["_views"][name]

    def _fingerprint(self, problem: Problem) -> int:
        """What an ensemble keeps as `fingerprint_`, to know its training table again."""
        return fingerprint(problem)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _n_threads(self) -> int:
        n_jobs = getattr(self, "n_jobs", 1)
        if n_jobs is None:
            return joblib.effective_n_jobs(None)
        return int(n_jobs) if n_jobs > 0 else max(joblib.cpu_count() + 1 + int(n_jobs), 1)

    def _threads_for(self, X: Any) -> int:
        return 1 if X.shape[0] <= _FEW_ROWS else self._n_threads()


class Classifier(ClassifierMixin, Estimator):
    _own_parameters: ClassVar[dict[str, Parameter]] = {"criterion": CLASS_CRITERION}
    _calibrates_itself: ClassVar[bool] = False

    @by_partition
    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, unless the model has a `threshold_`."""
        return self._predict(X)

    @by_partition
    def predict_proba(self, X: Any) -> Any:
        """Probabilities as (rows, classes), ordered as `classes_`; a list of them for several outputs."""
        return self._probabilities(self._scores(X))

    @by_partition
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`."""
        probabilities = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(probabilities) if self.n_outputs_ == 1 else list(map(np.log, probabilities))

    @derived
    @on_snapshot
    def n_classes_(self) -> Any:
        counts = list(self._class_counts)
        return counts[0] if len(counts) == 1 else counts

    @derived
    @on_snapshot
    def threshold_(self) -> float | None:
        """The probability from which it predicts `positive_class_`; None if it takes the likeliest class."""
        threshold = self._ensemble.threshold
        return None if threshold is None else threshold.probability

    @derived
    @on_snapshot
    def positive_class_(self) -> Any:
        """The class that its threshold is about, or that a command reported on; otherwise the last."""
        if threshold := self._ensemble.threshold:
            return self.classes_[threshold.positive]
        return vars(self).get("record_", {}).get("positive", self.classes_[-1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._takes_several_outputs
        return tags

    @property
    def _classes_by_output(self) -> list[NDArray[Any]]:
        return self.classes_ if self._schema and self.n_outputs_ > 1 else [self.classes_]

    @property
    def _class_counts(self) -> tuple[int, ...]:
        return tuple(map(len, self._classes_by_output))

    @property
    def _class_weight(self) -> Any:
        """The parameter, wherever it was set, if it weighs the rows of the whole table."""
        return getattr(self, "class_weight", None)

    def _record_classes(self, by_output: Sequence[NDArray[Any]]) -> None:
        self.classes_ = by_output[0] if len(by_output) == 1 else list(by_output)

    def _read_targets(
        self, y: NDArray[Any], weights: Floats | None, learns: bool
    ) -> tuple[NDArray[Any], Floats | None]:
        if learns:
            classes, columns = zip(*map(find_classes, y.T), strict=True)
            self._record_classes(classes)
        else:
            columns = tuple(map(class_codes, y.T, self._classes_by_output))
        codes = np.array(columns).T
        factors = self._class_weights(y, codes, weights)
        if factors is not None:
            weights = factors if weights is None else weights * factors
        return codes, weights

    def _class_weights(self, y: NDArray[Any], codes: NDArray[Any], weights: Floats | None) -> Floats | None:
        choice = self._class_weight
        return None if choice is None else class_weights(choice, y, codes, weights)

    def _probabilities(self, scores: Floats) -> Any:
        if self.n_outputs_ == 1:
            return self._rule.probabilities(scores)
        return np.split(scores, np.cumsum(self.n_classes_)[:-1], axis=1)

    def _predictions(self, scores: Floats) -> NDArray[Any]:
        if self.n_outputs_ == 1:
            return self.classes_[self._rule.decide(scores)]
        outputs = zip(self.classes_, self._probabilities(scores), strict=True)
        return np.stack([classes[shares.argmax(axis=1)] for classes, shares in outputs], axis=1)


class Regressor(RegressorMixin, Estimator):
    _own_parameters: ClassVar[dict[str, Parameter]] = {"criterion": NUMBER_CRITERION}

    @by_partition
    def predict(self, X: Any) -> NDArray[Any]:
        """A number for each row; (rows, outputs) if there are several outputs."""
        return self._predict(X)

    def _read_targets(
        self, y: NDArray[Any], weights: Floats | None, learns: bool
    ) -> tuple[NDArray[Any], Floats | None]:
        return as_numbers(y, type(self).__name__), weights

    def _predictions(self, scores: Floats) -> NDArray[Any]:
        return scores[:, 0] if self.n_outputs_ == 1 else scores
