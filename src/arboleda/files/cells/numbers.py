"""A column of text as numbers, by the patterns of `table/number_text.py`, with or without a unit."""

import re

import polars as pl

from arboleda.files.cells.text import evenly_spaced_sample
from arboleda.table.number_text import (
    GROUP_SPACE,
    IP_ADDRESS,
    NUMBER_BY_DECIMAL_MARK,
    REWRITES,
    SPACED_NUMBER,
)

_UNIT = r"^[-+(]?[\d.,' ]*\d\)?-? ?([\p{L}°][\p{L}°/.]{0,7}[23]?)$"


def _bare(text: pl.Series, unit: str) -> pl.Series:
    """The text with only a leading sign, digits, points, commas and an exponent left, if it is a number."""
    cell = pl.col("cell").str.normalize("NFKC")
    if unit:
        cell = cell.str.strip_suffix(unit)
    for pattern, replacement in [*REWRITES, ("^(?i:true)$", "1"), ("^(?i:false)$", "0")]:
        cell = cell.str.replace(
            pattern, re.sub(r"\\(\d)", r"${\1}", replacement)
        )  # Polars writes \1 as ${1}.
    cell = (
        pl.when(cell.str.contains(SPACED_NUMBER)).then(cell.str.replace_all(GROUP_SPACE, "")).otherwise(cell)
    )
    return text.to_frame("cell").lazy().select(cell).collect().to_series()


def _value(bare: pl.Series, decimal: str) -> pl.Series:
    cell = pl.col("cell")
    plain = cell.str.replace_many([".", ","], [".", ""] if decimal == "." else ["", "."])
    number = pl.when(cell.str.contains(NUMBER_BY_DECIMAL_MARK[decimal])).then(
        plain.cast(pl.Float64, strict=False)
    )
    return bare.to_frame("cell").select(number).to_series()


def are_ip_addresses(sample: pl.Series) -> bool:
    """Whether most cells are like 192.168.100.200. Few real amounts are, but for round ones."""
    return 2 * (sample.str.contains(IP_ADDRESS) & ~sample.str.ends_with(".000")).sum() > len(sample)


def units_of(text: pl.Series) -> pl.Series:
    """The unit after each number, or null."""
    return text.str.normalize("NFKC").str.extract(_UNIT)


def shared_unit(sample: pl.Series) -> str:
    """The unit typed after most of the numbers, as in `12 kg`. A few codes like `1Fam` have none."""
    units = units_of(sample)
    cells, units = sample.filter(units.is_not_null()), units.drop_nulls()
    if 2 * len(cells) <= len(sample) or cells.n_unique() < 5:
        return ""
    unit, count = units.value_counts(sort=True).row(0)
    return unit if count >= 0.95 * len(units) else ""


def parse_numbers(text: pl.Series, decimal: str, unit: str = "") -> pl.Series:
    """Floats, null where a cell is no number. `decimal` decides only the cells that read both ways."""
    quick = text if decimal == "." else text.str.replace_many([",", "."], [".", "?"])
    numbers = quick.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        rest = (numbers.is_null() & text.is_not_null()).arg_true()
        bare = _bare(text.gather(rest), unit)
        values = _value(bare, decimal)
        if values.has_nulls():
            values = values.fill_null(_value(bare, "," if decimal == "." else "."))
        numbers = numbers.scatter(rest, values)
    return numbers


def plain_numbers(cells: pl.DataFrame) -> list[pl.Series]:
    """The text columns that are plainly numbers, cast together: most columns of most files, and quickly.

    They are integers that are too short for dates, or have a point that can only be a decimal point.
    """
    if not cells.width:
        return []
    head, every = cells.head(100), pl.all()
    signs = [
        (pl.Int64, every.str.contains(r"^-?[0-9]{1,7}$").any() & ~every.str.contains(r"[.,]").any()),
        (
            pl.Float64,
            every.str.contains(r"^-?(?:(?:0|\d{4,})\.\d+|\d+\.(?:\d\d?|\d{4,}))(?:[eE]\S+)?$").any(),
        ),
    ]
    plain = []
    for dtype, sign in signs:
        likely = cells.select(name for name, shown in head.select(sign).row(0, named=True).items() if shown)
        for text, numbers in zip(likely, likely.cast(dtype, strict=False), strict=True):
            if numbers.null_count() == text.null_count():
                plain.append(numbers)
    return plain


def decimal_evidence(text: pl.Series, unit: str) -> tuple[str | None, int | None]:
    """The decimal mark that the column proves, or else the first row that reads both ways, if any."""
    for cells in (evenly_spaced_sample(text, 200), text):
        marked = cells.str.contains_any([".", ","]).arg_true()
        if marked.is_empty():
            continue
        bare = _bare(cells.gather(marked), unit)
        with_point, with_comma = (bare.str.contains(NUMBER_BY_DECIMAL_MARK[mark]) for mark in ".,")
        points, commas = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
        if points != commas:
            return ("." if points > commas else ","), None
        if cells is text and (both := with_point & with_comma).any():
            return None, marked.filter(both)[0]
    return None, None
