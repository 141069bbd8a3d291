"""Exact tree ensembles on tables, with scikit-learn's interface."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `arboleda --help` is instant and `arboleda.methods` needs NumPy alone.
_HOMES: dict[str, str] = {
    "DecisionTreeClassifier": "estimators.tree",
    "DecisionTreeRegressor": "estimators.tree",
    "ExtraTreeClassifier": "estimators.tree",
    "ExtraTreeRegressor": "estimators.tree",
    "RandomForestClassifier": "estimators.forest",
    "RandomForestRegressor": "estimators.forest",
    "ExtraTreesClassifier": "estimators.forest",
    "ExtraTreesRegressor": "estimators.forest",
    "AdaBoostClassifier": "estimators.adaboost",
    "AdaBoostRegressor": "estimators.adaboost",
    "BaggingClassifier": "estimators.bagging",
    "BaggingRegressor": "estimators.bagging",
    "GradientBoostingClassifier": "estimators.gradient_boosting",
    "GradientBoostingRegressor": "estimators.gradient_boosting",
    "save": "formats.model_file",
    "load": "formats.model_file",
    "to_sklearn": "formats.scikit_learn",
    "to_onnx": "formats.onnx_model",
    "export_text": "formats.text",
    "plot_tree": "formats.plot",
    "RandomForestQuantileRegressor": "estimators.quantile",
    "permutation_importance": "insight.permutation",
    "unbiased_importance": "insight.importance",
    "shap_values": "insight.contributions",
    "oob_curve": "insight.curve",
    "diagnose": "insight.diagnosis",
    "tune": "study.tune",
    "suspect_labels": "insight.suspects",
    "fit_distributed": "study.distributed.fitting",
    "compare": "study.comparing",
    "report": "study.report",
    "read_table": "table.reading",
    "warmup": "study.warmup",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'arboleda' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"arboleda.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
