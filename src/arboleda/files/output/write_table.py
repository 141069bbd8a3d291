"""Writing tables, with text that stays text in a spreadsheet."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path

import polars as pl

from arboleda.files.output.destination import naming_failures, scratch_folder, write_output
from arboleda.messages.errors import InputError

_CHUNK_BYTES = 1 << 20
_GZIP_FRAMING = 16 + zlib.MAX_WBITS
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", "")
_FORMULA = r"^\s*[-+=@].|^[\t\r]"
_SIGNED_NUMBER = r"^[-+][0-9.,]+(?:[eE][-+]?[0-9]+)?$"


def write_table(batches: Iterable[pl.DataFrame], path: str | PathLike[str]) -> None:
    """Write batches of rows as Parquet, TSV or CSV, by the extension. Text may be gzipped."""
    name = Path(path).name.lower()
    if not name.endswith(".parquet") and Path(name.removesuffix(".gz")).suffix not in _TEXT_SUFFIXES:
        suffix = "".join(Path(name).suffixes[-1 - name.endswith(".gz") :])
        raise InputError(f"Tables are written as .csv, .tsv or .parquet, not as {suffix}.")
    if name.endswith(".parquet"):
        _write_parquet(batches, path)
        return
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    chunks = (
        _escape_frame(batch).write_csv(include_header=index == 0, separator=separator).encode()
        for index, batch in enumerate(batches)
    )
    write_output(_gzipped(chunks) if name.endswith(".gz") else chunks, path)


def _write_parquet(batches: Iterable[pl.DataFrame], path: str | PathLike[str]) -> None:
    """Polars cannot add rows to a Parquet file, so each batch gets its own and they are joined at the end."""
    with scratch_folder(path) as scratch:
        parts: list[Path] = []
        for batch in batches:
            parts.append(scratch / f"{len(parts)}.part")
            with _naming_polars_failures(path):
                batch.write_parquet(parts[-1], compression="lz4")
        with _naming_polars_failures(path):
            pl.scan_parquet(parts, glob=False).sink_parquet(scratch / "joined")
            for part in parts:
                part.unlink()
        with (scratch / "joined").open("rb") as joined:
            write_output(iter(partial(joined.read, _CHUNK_BYTES), b""), path)


@contextmanager
def _naming_polars_failures(path: str | PathLike[str]) -> Iterator[None]:
    with naming_failures(path):
        try:
            yield
        except (OSError, pl.exceptions.PolarsError) as error:
            # Polars words a full disk as a malformed file, and gives the system's code only in the text.
            if found := re.search(r"\(os error (\d+)\)", str(error)):
                raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
            raise OSError(str(error).splitlines()[0]) from error


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=_GZIP_FRAMING)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


def _escape_formulas(text: pl.Series) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run as a formula."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return ("'" + text).zip_with(runs, text) if runs.any() else text


def _escape_frame(frame: pl.DataFrame) -> pl.DataFrame:
    columns = (
        _escape_formulas(column.cast(pl.String))
        if column.dtype in (pl.String, pl.Categorical, pl.Enum)
        else column
        for column in frame
    )
    names = _escape_formulas(pl.Series(frame.columns))
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
