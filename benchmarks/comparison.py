"""Time the breast cancer comparison beside the same loop in scikit-learn, each on two cores.

python -m benchmarks.comparison
"""

import argparse
from statistics import median
from time import perf_counter

from sklearn import ensemble
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.tree import DecisionTreeClassifier

import arboleda

N_JOBS = 2
PEERS = {
    "baseline": DummyClassifier(),
    "tree": DecisionTreeClassifier(random_state=0),
    "bagging": ensemble.BaggingClassifier(n_estimators=300, random_state=0),
    "forest": ensemble.RandomForestClassifier(300, random_state=0),
    "adaboost": ensemble.AdaBoostClassifier(n_estimators=300, random_state=0),
    "gradient": ensemble.GradientBoostingClassifier(random_state=0),
}

X, y = load_breast_cancer(return_X_y=True)


def ours() -> dict[str, float]:
    comparison = arboleda.compare(X, y, n_jobs=N_JOBS)
    return {name: comparison.mean(name, "accuracy") for name in PEERS}


def theirs(names: tuple[str, ...] = tuple(PEERS)) -> dict[str, float]:
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    options = {"cv": folds, "scoring": ["accuracy", "roc_auc", "neg_log_loss"], "n_jobs": N_JOBS}
    return {name: cross_validate(PEERS[name], X, y, **options)["test_accuracy"].mean() for name in names}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs

    # These load the kernels, and start scikit-learn's worker processes.
    ours()
    theirs(("tree",))
    times, scores = {ours: [], theirs: []}, {}
    for side in (ours, theirs) * runs:
        began = perf_counter()
        scores[side] = side()
        times[side].append(perf_counter() - began)
    for name in PEERS:
        print(
            f"{name:<9} accuracy: arboleda {scores[ours][name]:.3f}, scikit-learn {scores[theirs][name]:.3f}"
        )
    our_time, their_time = median(times[ours]), median(times[theirs])
    print(f"arboleda {our_time:.2f} s, scikit-learn {their_time:.2f} s, {their_time / our_time:.1f}x")


if __name__ == "__main__":
    main()
