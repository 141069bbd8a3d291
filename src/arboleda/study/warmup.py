"""Compile every kernel ahead of time, by doing each job once on a tiny table."""

import numpy as np
import scipy.sparse

from arboleda.engine.data.presort import lay_by_row, rank_table
from arboleda.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from arboleda.estimators.auto import AutoRegressor
from arboleda.estimators.forest import RandomForestClassifier
from arboleda.estimators.gradient_boosting import GradientBoostingClassifier
from arboleda.estimators.quantile import RandomForestQuantileRegressor
from arboleda.insight.contributions import shap_values
from arboleda.insight.curve import oob_curve
from arboleda.insight.diagnosis import diagnose
from arboleda.insight.importance import unbiased_importance
from arboleda.insight.permutation import permutation_importance
from arboleda.methods import fit_histogram_boosting


def warmup() -> None:
    """Fill the compile cache, so that no later process on this kind of machine has to compile."""
    rng = np.random.default_rng(0)
    table = rng.random((200, 3))
    numbers = table.sum(axis=1)
    classes = numbers.astype(int)
    for X in table, table.astype(np.float32):
        forest = RandomForestClassifier(30, ccp_alpha=0.01, random_state=0).fit(X, classes)
        forest.apply(X)
        AdaBoostClassifier(n_estimators=10).fit(X, classes > 0).predict(X)
        forest.predict(scipy.sparse.csr_array(X))
        shap_values(forest, X)
        for ask in (unbiased_importance, permutation_importance, oob_curve, diagnose):
            ask(forest, X, classes)
        permutation_importance(forest, X, classes, oob=True)
        RandomForestQuantileRegressor(30, random_state=0).fit(X, numbers).predict_interval(X)
    _ = forest.feature_importances_
    lay_by_row(rank_table(table).by_column, len(table))
    AdaBoostClassifier(n_estimators=2).fit(table, classes)
    AdaBoostRegressor(n_estimators=2).fit(table, numbers).predict(table)
    for y in classes, classes > 0:
        GradientBoostingClassifier(n_estimators=2).fit(table, y)
    fit_histogram_boosting(rng.random((200, 40)) < 0.2, numbers, max_iter=1)
    fit_histogram_boosting(classes[:, None], numbers, max_iter=1, max_bins=2, categorical=np.array([True]))
    AutoRegressor(effort=0.1).fit(table, numbers).predict(table[:1])
