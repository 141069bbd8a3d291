"""Cells as text: marks for no value, and categories whose spelling varies."""

from collections.abc import Collection, Sequence

import polars as pl

from arboleda.files.notes import Note, add_up
from arboleda.messages.option_name import Option
from arboleda.table.levels import LevelIndex
from arboleda.table.missing_marks import AMBIGUOUS_MARKS, MISSING_MARKS, PADDING

_YES_OR_NO = ["yes", "no", "y", "n", "true", "false", "t", "f", "sí", "si", "s"]


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / 1e6
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def note_cells(
    notes: list[Note], topic: str, cells: pl.Series, lines: pl.Series, option: Option | None = None
) -> None:
    """Count the cells, if there are any, in their column's note on the topic."""
    if len(cells):
        add_up(notes, Note(topic, cells.name, cells[0], line=lines[0], count=len(cells), option=option))


def stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(PADDING)


def is_blank(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and not (stripped(cells) != "").any()


def without(text: pl.Series, marks: Collection[str]) -> pl.Series:
    """The text with nulls in place of the marks."""
    return blanked(text, text.is_in(list(marks)))


def blanked(column: pl.Series, where: pl.Series) -> pl.Series:
    return column.set(where.fill_null(False), None) if where.any() else column


def evenly_spaced_sample(column: pl.Series, size: int = 1000) -> pl.Series:
    present = column.drop_nulls()
    return present.gather_every(len(present) // size + 1)


def ambiguous_marks_in(text: pl.Series) -> set[str]:
    return set(text.filter(text.is_in(list(AMBIGUOUS_MARKS))).unique())


def marks_that_are_levels(text: pl.Series, known_missing: Collection[str]) -> set[str]:
    """The ambiguous marks that name a category here, given those found among numbers and dates."""
    marks = ambiguous_marks_in(text)
    if not marks:
        return marks
    others = without(text, marks).drop_nulls().unique()
    if others.str.to_lowercase().is_in(_YES_OR_NO).all():
        return set()
    # Beside EU and APAC, NA is a code whatever it means in other columns.
    are_codes = others.str.contains("^[A-Z]{2,5}$").all()
    return marks - (set(known_missing) - ({"NA"} if are_codes else set()))


def missing_marks(levels: Collection[str]) -> set[str]:
    """The marks for no value in a column that is known to have these levels."""
    taken = {level.casefold() for level in MISSING_MARKS.intersection(levels)}
    return {mark for mark in MISSING_MARKS if mark.casefold() not in taken}


def _spelling_key(levels: pl.Series) -> pl.Series:
    """What stays the same when a value is typed differently. In short codes such as `Aa`, case counts."""
    text = pl.col("level").str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars()
    text = text.str.replace(r"^(-?\d+)\.0+$", "$1")
    loose = text.str.to_lowercase().str.replace(r"(\w)\.$", "$1")
    is_word = (loose.str.len_chars() > 2) | loose.is_in(["no", "si", "sí", "ok"])
    return levels.to_frame("level").select(pl.when(is_word).then(loose).otherwise(text)).to_series()


def respellings(text: pl.Series, known: Sequence[str] | None) -> dict[str, str]:
    """Each variant spelling and the level that it stands for: a known one, or else the commonest."""
    if known is None and len(text) > 10_000 and evenly_spaced_sample(text, 10_000).is_unique().all():
        return {}  # Ids or prose, which have no usual spelling.
    counts = text.drop_nulls().to_frame("level").group_by("level").len("rows")
    found = counts.sort("rows", "level", descending=True).get_column("level")
    levels = found if known is None else pl.Series("level", known, pl.String)
    keyed = pl.DataFrame({"key": _spelling_key(levels), "usual": levels}).unique("key", keep="first")
    if known is not None:
        found = found.filter(~found.is_in(list(known)))
    pairs = pl.DataFrame({"key": _spelling_key(found), "level": found}).join(keyed, on="key")
    pairs = pairs.filter(pl.col("level") != pl.col("usual")).select("level", "usual").sort("level")
    return dict(pairs.rows()) | (_same_values(found, known) if known and len(found) else {})


def _same_values(found: pl.Series, known: Sequence[str]) -> dict[str, str]:
    """The known level that has each text's value, as 01 has that of 1."""
    index = LevelIndex(known)
    return {text: known[code] for text in found if (code := index.find(text)) is not None}
