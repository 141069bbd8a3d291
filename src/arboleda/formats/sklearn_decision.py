"""A calibration and a threshold in scikit-learn's own classes, around the estimator that has the trees."""

from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder, MinMaxScaler
from sklearn.utils import Bunch

from arboleda.methods.calibration import Calibration
from arboleda.methods.ensemble import Ensemble


def with_decision(twin: Any, ensemble: Ensemble) -> Any:
    """The twin itself, if the ensemble has neither."""
    if ensemble.calibration is not None:
        twin = _calibrated(twin, ensemble.calibration, is_vote=ensemble.rule == "vote")
    if (threshold := ensemble.threshold) is not None:
        fixed = FixedThresholdClassifier(
            FrozenEstimator(twin),
            threshold=threshold.probability,
            pos_label=twin.classes_.tolist()[threshold.positive],
            response_method="predict_proba",
        )
        fixed.estimator_, twin = twin, fixed
    return twin


def _calibrated(twin: Any, calibration: Calibration, is_vote: bool) -> Any:
    """A stack of one model, whose final step is the calibration."""
    n_classes = len(calibration.offsets)
    width = 1 if n_classes == 2 else n_classes
    # AdaBoost's decision function is its logits times one less than the number of classes.
    linear = LogisticRegression()
    linear.coef_ = np.eye(width) * calibration.scale / (n_classes - 1 if is_vote else 1)
    linear.intercept_ = np.diff(calibration.offsets) if n_classes == 2 else calibration.offsets.copy()
    linear.classes_, linear.n_features_in_ = np.arange(n_classes), width
    final = linear
    if not is_vote:
        floored = MinMaxScaler().fit(np.outer([-calibration.floor, 1 + calibration.floor], np.ones(width)))
        final = make_pipeline(floored, FunctionTransformer(logit if n_classes == 2 else np.log), linear)
    method = "decision_function" if is_vote else "predict_proba"
    stack = StackingClassifier([("trees", twin)], final, cv="prefit", stack_method=method)
    stack.estimators_, stack.named_estimators_, stack.stack_method_ = [twin], Bunch(trees=twin), [method]
    stack.final_estimator_, stack.classes_ = final, twin.classes_
    stack._label_encoder = LabelEncoder().fit(twin.classes_)
    return stack
