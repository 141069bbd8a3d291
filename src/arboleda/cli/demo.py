"""`arboleda demo`."""

from pathlib import Path

from arboleda.cli.report import LanguageName, PageOutput, show_and_write


def demo(output: PageOutput = Path("arboleda-demo.html"), lang: LanguageName = "en") -> None:
    """Compare the models on the breast cancer data that ships with scikit-learn, and write the report."""
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from arboleda.cli import terminal
    from arboleda.reporting import check_page
    from arboleda.study.compare import compare_dataset
    from arboleda.study.in_memory import in_memory_dataset

    check_page(output)
    cancer = load_breast_cancer()
    X = pl.from_numpy(cancer.data, cancer.feature_names.tolist())
    data = in_memory_dataset(X, pl.Series("diagnosis", cancer.target_names[cancer.target]))
    terminal.show_dataset(data)
    comparison = compare_dataset(data, curves=True, verbose=terminal.show_progress())
    show_and_write(comparison, output, lang, credit=terminal.wording(lang)("page.demo_credit"))
