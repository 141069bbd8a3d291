"""Cells as text: marks for no value, and categories whose spelling varies."""

from collections.abc import Collection, Sequence

import polars as pl

MISSING_MARKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N.A.", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
    | {"#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¿NOMBRE?", "#¡NUM!", "#¡NULO!"}
)
# Among numbers or dates these mean no value too. Among words they can be values: a veneer of "None".
GAP_MARKS = frozenset(["-", "--", "\u2013", "\u2014", ".", "..", "None", "none", "na", "N/D", "n/d", "s/d"])

_PADDING = " \t\n\r\0\u00a0\u200b\u202f\u3000\ufeff"


def stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_PADDING)


def is_blank(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and not (stripped(cells) != "").any()


def without(text: pl.Series, marks: Collection[str]) -> pl.Series:
    """The text with nulls in place of the marks."""
    return blanked(text, text.is_in(list(marks)))


def blanked(column: pl.Series, where: pl.Series) -> pl.Series:
    return column.set(where.fill_null(False), None) if where.any() else column


def spread_sample(column: pl.Series, size: int = 1000) -> pl.Series:
    present = column.drop_nulls()
    return present.gather_every(len(present) // size + 1)


def _spelling_key(levels: pl.Series) -> pl.Series:
    """What stays the same when a value is typed differently. In short codes such as `Aa`, case counts."""
    text = pl.col("level").str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars()
    text = text.str.replace(r"^(-?\d+)\.0+$", "$1")
    loose = text.str.to_lowercase().str.replace(r"(\w)\.$", "$1")
    is_word = (loose.str.len_chars() > 2) | loose.is_in(["no", "si", "sí", "ok"])
    return levels.to_frame("level").select(pl.when(is_word).then(loose).otherwise(text)).to_series()


def respellings(text: pl.Series, known: Sequence[str] | None) -> dict[str, str]:
    """Each variant spelling and the level that it stands for: a known one, or else the commonest."""
    if known is None and len(text) > 10_000 and spread_sample(text, 10_000).is_unique().all():
        return {}  # Ids or prose, which have no usual spelling.
    counts = text.drop_nulls().to_frame("level").group_by("level").len("rows")
    found = counts.sort("rows", "level", descending=True).get_column("level")
    levels = found if known is None else pl.Series("level", known, pl.String)
    keyed = pl.DataFrame({"key": _spelling_key(levels), "usual": levels}).unique("key", keep="first")
    if known is not None:
        found = found.filter(~found.is_in(list(known)))
    pairs = pl.DataFrame({"key": _spelling_key(found), "level": found}).join(keyed, on="key")
    return dict(
        pairs.filter(pl.col("level") != pl.col("usual")).select("level", "usual").sort("level").rows()
    )
