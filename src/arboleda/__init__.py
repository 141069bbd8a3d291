"""Tree ensembles on tables, with scikit-learn's interface."""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that `arboleda --help` is instant and `arboleda.methods` needs NumPy alone.
_PUBLIC_NAMES = {
    "estimators.adaboost": ["AdaBoostClassifier", "AdaBoostRegressor"],
    "estimators.auto": ["AutoClassifier", "AutoRegressor"],
    "estimators.bagging": ["BaggingClassifier", "BaggingRegressor"],
    "estimators.forest": [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    "estimators.gradient_boosting": ["GradientBoostingClassifier", "GradientBoostingRegressor"],
    "estimators.histogram_boosting": ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"],
    "estimators.quantile": ["RandomForestQuantileRegressor"],
    "estimators.tree": [
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
        "ExtraTreeClassifier",
        "ExtraTreeRegressor",
    ],
    "formats.model_file.saving": ["load", "save"],
    "formats.onnx.export": ["to_onnx"],
    "formats.plot": ["plot_tree"],
    "formats.scikit_learn": ["to_sklearn"],
    "formats.text": ["export_text"],
    "insight.contributions": ["shap_values"],
    "insight.curve": ["oob_curve"],
    "insight.dependence": ["partial_dependence"],
    "insight.diagnosis": ["diagnose"],
    "insight.drift": ["drift"],
    "insight.importance": ["unbiased_importance"],
    "insight.permutation": ["permutation_importance"],
    "insight.suspects": ["suspect_labels"],
    "study.compare": ["compare"],
    "distributed.fit_distributed": ["fit_distributed"],
    "reporting": ["report"],
    "study.decide.classifiers": ["calibrate", "with_threshold"],
    "study.evaluate": ["evaluate"],
    "study.tune": ["tune"],
    "study.warmup": ["warmup"],
    "files.read_table": ["read_table"],
}
_LEFT_TO_SKLEARN = {
    r"export_graphviz": "Import it from sklearn.tree; it takes our trees of numeric columns.",
    r"(Stacking|Voting)(Classifier|Regressor)": "Import it from sklearn.ensemble; it takes our models.",
    r"IsolationForest|RandomTreesEmbedding": "Import it from sklearn.ensemble.",
}

# The same names, for type checkers and editors. A test keeps the two lists equal.
if TYPE_CHECKING:
    from arboleda.distributed.fit_distributed import fit_distributed as fit_distributed
    from arboleda.estimators.adaboost import AdaBoostClassifier as AdaBoostClassifier
    from arboleda.estimators.adaboost import AdaBoostRegressor as AdaBoostRegressor
    from arboleda.estimators.auto import AutoClassifier as AutoClassifier
    from arboleda.estimators.auto import AutoRegressor as AutoRegressor
    from arboleda.estimators.bagging import BaggingClassifier as BaggingClassifier
    from arboleda.estimators.bagging import BaggingRegressor as BaggingRegressor
    from arboleda.estimators.forest import ExtraTreesClassifier as ExtraTreesClassifier
    from arboleda.estimators.forest import ExtraTreesRegressor as ExtraTreesRegressor
    from arboleda.estimators.forest import RandomForestClassifier as RandomForestClassifier
    from arboleda.estimators.forest import RandomForestRegressor as RandomForestRegressor
    from arboleda.estimators.gradient_boosting import GradientBoostingClassifier as GradientBoostingClassifier
    from arboleda.estimators.gradient_boosting import GradientBoostingRegressor as GradientBoostingRegressor
    from arboleda.estimators.histogram_boosting import (
        HistGradientBoostingClassifier as HistGradientBoostingClassifier,
    )
    from arboleda.estimators.histogram_boosting import (
        HistGradientBoostingRegressor as HistGradientBoostingRegressor,
    )
    from arboleda.estimators.quantile import RandomForestQuantileRegressor as RandomForestQuantileRegressor
    from arboleda.estimators.tree import DecisionTreeClassifier as DecisionTreeClassifier
    from arboleda.estimators.tree import DecisionTreeRegressor as DecisionTreeRegressor
    from arboleda.estimators.tree import ExtraTreeClassifier as ExtraTreeClassifier
    from arboleda.estimators.tree import ExtraTreeRegressor as ExtraTreeRegressor
    from arboleda.files.read_table import read_table as read_table
    from arboleda.formats.model_file.saving import load as load
    from arboleda.formats.model_file.saving import save as save
    from arboleda.formats.onnx.export import to_onnx as to_onnx
    from arboleda.formats.plot import plot_tree as plot_tree
    from arboleda.formats.scikit_learn import to_sklearn as to_sklearn
    from arboleda.formats.text import export_text as export_text
    from arboleda.insight.contributions import shap_values as shap_values
    from arboleda.insight.curve import oob_curve as oob_curve
    from arboleda.insight.dependence import partial_dependence as partial_dependence
    from arboleda.insight.diagnosis import diagnose as diagnose
    from arboleda.insight.drift import drift as drift
    from arboleda.insight.importance import unbiased_importance as unbiased_importance
    from arboleda.insight.permutation import permutation_importance as permutation_importance
    from arboleda.insight.suspects import suspect_labels as suspect_labels
    from arboleda.reporting import report as report
    from arboleda.study.compare import compare as compare
    from arboleda.study.decide.classifiers import calibrate as calibrate
    from arboleda.study.decide.classifiers import with_threshold as with_threshold
    from arboleda.study.evaluate import evaluate as evaluate
    from arboleda.study.tune import tune as tune
    from arboleda.study.warmup import warmup as warmup
else:
    _HOMES = {name: f"arboleda.{module}" for module, names in _PUBLIC_NAMES.items() for name in names}
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            globals()[name] = value = getattr(import_module(_HOMES[name]), name)
            return value
        for pattern, advice in _LEFT_TO_SKLEARN.items():
            if re.fullmatch(pattern, name):
                # `from arboleda import ...` would replace the message of an AttributeError.
                raise ImportError(f"Arboleda has no {name}. {advice}")
        raise AttributeError(f"module 'arboleda' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted([*__all__, "__version__"])
