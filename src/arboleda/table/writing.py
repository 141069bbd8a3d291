"""Output files that appear whole or not at all, and tables whose text stays text in a spreadsheet."""

import gzip
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from arboleda.table.problems import InputError

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", "")
_FORMULA = r"^\s*[-+=@].|^[\t\r]"
_SIGNED_NUMBER = r"^[-+][0-9.,]+(?:[eE][-+]?[0-9]+)?$"


def check_output(path: str | PathLike[str], *inputs: str | PathLike[str]) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    path = Path(path)
    folder = path.resolve().parent
    for source in filter(Path.exists, map(Path, inputs)):
        if (path.exists() and path.samefile(source)) or folder == source.resolve():
            raise InputError(f"The output {path} would overwrite the input. Choose another name.")
    if path.exists() and not path.is_file():
        raise InputError(f"The output {path} is not a regular file.")
    if not folder.is_dir():
        raise InputError(f"The output's folder {path.parent} does not exist.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"The output's folder {path.parent} is not writable.")


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """A draft to write, in a scratch folder. It takes the place of `path` only if the block succeeds."""
    path = Path(path).resolve()
    with TemporaryDirectory(prefix=".arboleda-", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


def write_table(batches: Iterable[pl.DataFrame], path: str | PathLike[str]) -> None:
    """Write batches of rows as Parquet, TSV or CSV, by the extension. Text may be gzipped."""
    name = Path(path).name.lower()
    if not name.endswith(".parquet") and Path(name.removesuffix(".gz")).suffix not in _TEXT_SUFFIXES:
        suffix = "".join(Path(name).suffixes[-1 - name.endswith(".gz") :])
        raise InputError(f"Tables are written as .csv, .tsv or .parquet, not as {suffix}.")
    with replacing(path) as draft:
        if name.endswith(".parquet"):
            parts: list[Path] = []
            for batch in batches:
                parts.append(draft.with_name(f"{len(parts)}.part"))
                batch.write_parquet(parts[-1], compression="lz4")
            pl.scan_parquet(parts, glob=False).sink_parquet(draft)
            return
        separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        with gzip.open(draft, "wb") if name.endswith(".gz") else draft.open("wb") as file:
            for index, batch in enumerate(batches):
                text = _inert_frame(batch).write_csv(include_header=index == 0, separator=separator)
                file.write(text.encode())


def _inert(text: pl.Series) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run as a formula."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return ("'" + text).zip_with(runs, text) if runs.any() else text


def _inert_frame(frame: pl.DataFrame) -> pl.DataFrame:
    columns = (
        _inert(column.cast(pl.String)) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else column
        for column in frame
    )
    names = _inert(pl.Series(frame.columns))
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
