"""The `report` job: a comparison and a study of its best model, as one HTML file that opens offline."""

from os import PathLike
from pathlib import Path
from typing import Any

from arboleda.files.output.destination import check_output, is_stream
from arboleda.messages.errors import InputError
from arboleda.messages.wording import Wording
from arboleda.reporting.analysis import analyse
from arboleda.reporting.comparison import write_report
from arboleda.study.compare import compare
from arboleda.study.leaderboard import Comparison


def report(X: Any, y: Any, path: str | PathLike[str], *, lang: str = "en", **options: Any) -> Comparison:
    """Compare the models as `compare` does with these `options`, and write the report in "en" or "es"."""
    words = Wording(lang)
    check_page(path)
    comparison = compare(X, y, curves=True, **options)
    write_report(comparison, analyse(comparison), path, words)
    return comparison


def check_page(path: str | PathLike[str], *inputs: str | PathLike[str]) -> None:
    """As `check_output`, and a file's name must be a page's, so that no table or model is replaced by one."""
    check_output(path, *inputs)
    if not is_stream(path) and Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so its name ends in .html, unlike {path}.")
