"""Writes this folder's models, and what they answer: `python -m tests.formats.version_2.make`.

Run it when version 2 gains a field. Once version 2 is released, delete it, and never write the files again.
"""

import json
from pathlib import Path

import numpy as np
import sklearn.tree

import arboleda
from arboleda.study.fit import fit_and_score
from arboleda.study.in_memory import in_memory_dataset
from tests.formats.cases import answers, new_rows, table

FOLDER = Path(__file__).parent
N_ROWS, N_NEW_ROWS = 60, 6


def models():
    """Between them they have every kind of estimator, and every field of every record."""
    X, targets = table("mixed", N_ROWS)
    weights = (np.arange(N_ROWS) % 4) ** 2
    stump = sklearn.tree.DecisionTreeRegressor(max_depth=1)
    few = {"n_estimators": 3, "random_state": 0}
    small = {"max_depth": 2, "random_state": 0}
    binned = small | {"max_iter": 3, "min_samples_leaf": 5}
    stopped = few | {"n_iter_no_change": 2, "validation_fraction": 0.2}

    def fit(model, target, **options):
        return model.fit(X, targets[target], **options)

    forest = arboleda.RandomForestClassifier(20, oob_score=True, class_weight="balanced_subsample", **small)
    fit(forest, "three", sample_weight=weights)
    tree = fit(arboleda.DecisionTreeRegressor(**small), "numbers")
    tree.source_, tree.note = {"target": "y"}, ("kept", np.arange(3))
    decided = arboleda.calibrate(arboleda.ExtraTreesClassifier(3, **small), X, targets["two"], recall=0.9)
    decided.record_ = fit_and_score(decided, in_memory_dataset(X, targets["two"]), keep_model=False).record
    return {
        "tree": tree,
        "member": forest.estimators_[1],
        "extra_tree": fit(arboleda.ExtraTreeClassifier(**small), "labels"),
        "extra_tree_numbers": fit(arboleda.ExtraTreeRegressor(**small), "number"),
        "forest": forest,
        "tuned": arboleda.tune(X, targets["number"], n_estimators=20, oob_score=True, **small),
        "extra_trees": decided,
        "extra_trees_numbers": fit(arboleda.ExtraTreesRegressor(3, **small), "number"),
        "quantile_forest": fit(arboleda.RandomForestQuantileRegressor(3, **small), "number"),
        "bagging": fit(arboleda.BaggingClassifier(max_features=3, **few), "two"),
        "bagging_numbers": fit(arboleda.BaggingRegressor(stump, **few), "number"),
        "adaboost": fit(arboleda.AdaBoostClassifier(**stopped), "three"),
        "adaboost_numbers": fit(arboleda.AdaBoostRegressor(**few), "number"),
        "gradient_boosting": fit(arboleda.GradientBoostingClassifier(subsample=0.7, **stopped), "three"),
        "gradient_boosting_numbers": fit(arboleda.GradientBoostingRegressor(**few), "number"),
        "histogram": fit(arboleda.HistGradientBoostingClassifier(early_stopping=True, **binned), "three"),
        "histogram_counts": arboleda.HistGradientBoostingRegressor("poisson", **binned).fit(X, weights),
        "auto": fit(arboleda.AutoClassifier(effort=0.01, random_state=0), "three"),
        "auto_counts": arboleda.AutoRegressor(effort=0.01, random_state=0).fit(X, abs(targets["number"])),
    }


def main():
    rows, expected = new_rows("mixed")[:N_NEW_ROWS], {}
    for name, model in models().items():
        arboleda.save(model, FOLDER / f"{name}.arboleda")
        given = [np.asarray(answer).tolist() for answer in answers(model, rows)]
        expected[name] = {"class": type(model).__name__, "answers": given}
    text = json.dumps({"rows": rows.astype({"size": int}).to_dict("list"), "models": expected})
    (FOLDER / "expected.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
