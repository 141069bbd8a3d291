"""A file of new rows, read block by block as a model's training file was."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from typing import Any, NamedTuple

import polars as pl

from arboleda.files.cells.columns import ColumnReader
from arboleda.files.cells.format import Format
from arboleda.files.cells.text import is_blank, stripped, without
from arboleda.files.names import find, find_all, listed, matches, suggestion
from arboleda.files.notes import Note
from arboleda.files.options import ReadOptions
from arboleda.files.readers.any_format import open_table
from arboleda.files.readers.expected import Expected
from arboleda.files.readers.raw_table import Block
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted

_FEW_STRAYS = 10

Batch = tuple[pl.DataFrame, list[pl.Series]]
"""The model's columns, and the kept ones as written."""


class Extra(NamedTuple):
    """A column to read along with the model's, such as the target."""

    name: str  # Or a position.
    option: Option
    format: Format | None  # None leaves it to be worked out.
    is_needed: bool = True


@dataclass(frozen=True)
class NewRows:
    batches: Iterator[Batch]
    notes: list[Note]  # Complete once the batches are.


def read_as_trained(
    path: str | PathLike[str],
    source: Mapping[str, Any],
    options: ReadOptions,
    keep: Sequence[str] | None = None,
    with_cells: bool = False,
    extras: Sequence[Extra] = (),
) -> NewRows:
    """Read the columns that `source`, a `Dataset.source`, describes. By default its row ids are kept too.

    `with_cells` adds the model's columns after the kept ones.
    """
    formats = {name: Format(**form) for name, form in source["formats"].items()}
    options = replace(
        options,
        missing=[*source.get("missing", ()), *options.missing],
        keep_extremes=options.keep_extremes or source.get("keep_extremes", False),
        keep_blank_rows=True,
    )
    if not re.match("(?i)ascii|utf", encoding := source.get("encoding", "ascii")):
        options = replace(options, code_page=encoding)
    raw = open_table(path, options, _expected(source, formats))
    first = next(raw.blocks)
    names = first.cells.columns
    if not source["has_header"] and not set(formats) <= set(raw.header):
        names = _by_position(first.cells, source)
    elif not any(raw.header):
        raise InputError(
            f"The file has no header, and the model finds its columns by name: {listed([*formats])}."
        )
    places = {name: names.index(found) for name, found in _by_name(list(formats), names).items()}
    if keep is None:
        keep = [found for name in source.get("ids", ()) for found in matches(name, names)]
    kept = {name: names.index(name) for name in find_all(keep, names, Option("keep"))}
    written = [*kept.items(), *(places.items() if with_cells else ())]
    for extra in extras:
        if extra.name not in places and (extra.is_needed or matches(extra.name, names)):
            place = names.index(find(extra.name, names, extra.option))
            if place in places.values():
                raise InputError(extra.option, f": the model predicts from {quoted(names[place])}.")
            places[extra.name] = place
            formats |= {extra.name: extra.format} if extra.format else {}
    reader = ColumnReader(options, raw.dialect.get("delimiter"), raw.notes, formats=formats)

    def batches() -> Iterator[Batch]:
        readable: set[str] = set()
        for cells, lines in chain([first], raw.blocks):
            features = pl.DataFrame([cells.to_series(place).alias(name) for name, place in places.items()])
            X = reader.typed(Block(features, lines))
            readable.update(column.name for column in X if column.count())
            yield X, [_as_written(cells.to_series(place).alias(name)) for name, place in written]
        _check_readable(readable, raw.notes)

    return NewRows(batches(), raw.notes)


def _expected(source: Mapping[str, Any], formats: Mapping[str, Format]) -> Expected:
    return Expected(
        names=formats,
        other_names=[name for name in source["columns"] if name not in formats],
        header_words=source.get("header_words", ()),
        levels={level for form in formats.values() for level in form.levels or ()},
        totals=source.get("totals", ()),
        sheet=source.get("sheet"),
    )


def _as_written(column: pl.Series) -> pl.Series:
    return without(stripped(column), [""]) if column.dtype == pl.String else column


def _by_position(cells: pl.DataFrame, source: Mapping[str, Any]) -> list[str]:
    """The training file's names for these columns, with or without the target among them."""
    width = cells.width
    trained = source["columns"]
    shorter = [name for name in trained if name != source.get("target")]
    while width > len(trained) and is_blank(cells.to_series(width - 1)):
        width -= 1
    if width not in (len(trained), len(shorter)):
        raise InputError(
            f"The model knows its columns by position and needs {len(shorter)} of them; the file has {width}."
        )
    return trained if width == len(trained) else shorter


def _by_name(wanted: list[str], names: list[str]) -> dict[str, str]:
    present = set(names)
    spare = sorted(present.difference(wanted), key=names.index)
    found = {name: [name] if name in present else matches(name, spare) for name in wanted}
    if absent := [name for name in wanted if len(found[name]) != 1]:
        hint = suggestion(absent[0], spare, "other column") if spare else ""
        raise InputError(f"The file lacks columns that the model needs: {listed(absent)}. {hint}".strip())
    return {name: found[name][0] for name in wanted}


def _check_readable(readable: set[str], notes: list[Note]) -> None:
    """A stray cell is a missing value, even in an excerpt. A long column of them is the wrong column."""
    for note in notes:
        if (
            note.topic in ("not_numbers", "not_dates")
            and note.column not in readable
            and note.count > _FEW_STRAYS
        ):
            raise InputError(
                f"The model needs {note.topic.removeprefix('not_')} in {quoted(note.column)}, "
                f"and the file has none: line {note.line} has {quoted(note.value)}. "
                "If that means no value, name it with --missing."
            )
