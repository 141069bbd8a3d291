"""The progress bar behind `verbose`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from arboleda.methods.bagging import Progress


@contextmanager
def progress_bar(verbose: int, title: str, total: int) -> Iterator[Progress | None]:
    if not verbose:
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (title, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total))
