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

from arboleda.files.cells.numbers import parse_numbers
from arboleda.files.notes import Note, add_up
from arboleda.files.output.destination import naming_failures, scratch_folder, write_output
from arboleda.messages.errors import InputError

_CHUNK_BYTES = 1 << 20
_GZIP_FRAMING = 16 + zlib.MAX_WBITS
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", "")
_FORMULA = r"^\s*[-+=@].|^[\t\r]"
_SIGNED_NUMBER = r"^[-+][0-9.,]+(?:[eE][-+]?[0-9]+)?$"


def write_table(batches: Iterable[pl.DataFrame], path: str | PathLike[str]) -> list[Note]:
    """Write batches of rows as Parquet, xlsx, TSV or CSV, by the extension. Text may be gzipped.

    The notes tell of any text that had to be changed.
    """
    name = Path(path).name.lower()
    notes: list[Note] = []
    if name.endswith((".parquet", ".xlsx")):
        with scratch_folder(path) as scratch:
            write = _write_xlsx if name.endswith(".xlsx") else _write_parquet
            write(batches, scratch / "whole", path)
            with (scratch / "whole").open("rb") as whole:
                write_output(iter(partial(whole.read, _CHUNK_BYTES), b""), path)
        return notes
    if Path(name.removesuffix(".gz")).suffix not in _TEXT_SUFFIXES:
        suffix = "".join(Path(name).suffixes[-1 - name.endswith(".gz") :])
        raise InputError(f"Tables are written as .csv, .tsv, .xlsx or .parquet, not as {suffix}.")
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    chunks = (
        _escape_frame(batch, notes).write_csv(include_header=index == 0, separator=separator).encode()
        for index, batch in enumerate(batches)
    )
    write_output(_gzipped(chunks) if name.endswith(".gz") else chunks, path)
    return notes


def _write_xlsx(batches: Iterable[pl.DataFrame], draft: Path, path: str | PathLike[str]) -> None:
    from arboleda.files.output.write_workbook import write_workbook

    write_workbook(batches, draft, path)


def _write_parquet(batches: Iterable[pl.DataFrame], draft: Path, path: str | PathLike[str]) -> None:
    """Polars cannot add rows to a Parquet file, so each batch gets its own and they are joined at the end."""
    parts: list[Path] = []
    for batch in batches:
        parts.append(draft.with_name(f"{len(parts)}.part"))
        with _naming_polars_failures(path):
            batch.write_parquet(parts[-1], compression="lz4")
    with _naming_polars_failures(path):
        pl.scan_parquet(parts, glob=False).sink_parquet(draft)
        for part in parts:
            part.unlink()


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


def _escape_formulas(text: pl.Series, notes: list[Note]) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run as a formula. Numbers, such as -5%, are not."""
    rows = text.str.contains(_FORMULA).arg_true()
    if len(rows):
        cells = text.gather(rows)
        rows = rows.filter(~cells.str.contains(_SIGNED_NUMBER) & parse_numbers(cells, ".").is_null())
    if rows.is_empty():
        return text
    add_up(notes, Note("escaped", text.name, text[rows[0]], count=len(rows)))
    return text.clone().scatter(rows, "'" + text.gather(rows))


def _escape_frame(frame: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    columns = [
        _escape_formulas(column.cast(pl.String), notes)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum)
        else column
        for column in frame
    ]
    changed: list[Note] = []
    names = _escape_formulas(pl.Series(frame.columns), changed)
    if changed and Note("escaped_name") not in notes:
        notes.append(Note("escaped_name", value=changed[0].value))
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
