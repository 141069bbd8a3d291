"""`arboleda demo`."""

from arboleda.cli.fit import fit_dataset
from arboleda.table.options import Roles


def demo() -> None:
    """Fit a forest to the breast cancer data that ships with scikit-learn."""
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from arboleda.table.dataset import Dataset

    cancer = load_breast_cancer()
    X = pl.from_numpy(cancer.data, cancer.feature_names.tolist())
    y = cancer.target_names[cancer.target]
    data = Dataset(X, y, "classification", Roles("diagnosis"), features=dict.fromkeys(X.columns, "number"))
    fit_dataset(data, "forest", {}, seed=0, output=None, as_json=False)
