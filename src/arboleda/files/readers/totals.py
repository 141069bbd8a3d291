"""A row of totals at the top or the foot of a table, known by its label or by its sums."""

import re

import numpy as np
import polars as pl

from arboleda.files.cells.numbers import decimal_evidence, parse_numbers
from arboleda.files.cells.text import stripped
from arboleda.files.notes import Note
from arboleda.files.readers.expected import Expected
from arboleda.files.readers.layout import is_value
from arboleda.files.readers.raw_table import Block
from arboleda.table.missing_marks import ALL_MARKS
from arboleda.table.number_text import NUMBER_BY_DECIMAL_MARK, parse_number

_TOTAL = re.compile(r"(grand |gran )?(totals?|totales|sum|suma)( general| geral)?:?", re.IGNORECASE)
_SUMMED_COLUMNS = 40
_FEWEST_TERMS = 10  # With fewer, a row may equal the sum of the others by chance.
_ROUNDING = 2e-3
_FIRST_LOOK = 50  # These rows rule out nearly every column.
_FULL_BLOCK = 1000


def without_totals(block: Block, row: int, is_whole: bool, expected: Expected, notes: list[Note]) -> Block:
    """The block less this row, if it holds totals. The block may not be the whole table."""
    if block.cells.height < 2:
        return block
    cells = [(cell or "").strip() for cell in block.cells.row(row)]
    rest = block.filter(block.lines != block.lines[row])
    words = {k: cell for k, cell in enumerate(cells) if cell not in ALL_MARKS and not is_value(cell)}
    label, filled = next(iter(words.values()), ""), [cell for cell in cells if cell]
    numbers = [(cell, column) for cell, column in zip(cells, rest.cells, strict=True) if is_value(cell)]
    # Rates and years do not add up. With no label or gap, one column is not enough.
    fewest = max(1 if len(numbers) < len(cells) else 2, min(len(numbers), _SUMMED_COLUMNS) / 4)
    large = [pair for pair in numbers[:_SUMMED_COLUMNS] if _may_be_sum(*pair)]
    is_labelled = (
        len(words) == 1
        and _TOTAL.fullmatch(label)
        and label not in expected.levels
        # Total is also a company.
        and (row == -1 or not numbers or len(large) >= fewest)
        and not (stripped(rest.cells.to_series(min(words))) == label).any()
    )
    is_known = len(filled) > 1 and any(set(filled) <= set(totals) for totals in expected.totals)
    if not (is_labelled or is_known or (len(large) >= fewest and _are_sums(large, fewest, is_whole))):
        return block
    notes.append(Note("totals_row", value=label or filled[0], other=filled, line=block.lines[row]))
    return rest


def _may_be_sum(cell: str, column: pl.Series) -> bool:
    """Whether none of the column's first numbers is larger, with either decimal mark."""
    terms = column.head(_FIRST_LOOK).drop_nulls().to_list()
    return any(
        all(abs(parse_number(term, decimal) or 0) <= abs(total) for term in terms)
        for decimal in NUMBER_BY_DECIMAL_MARK
        if (total := parse_number(cell, decimal))
    )


def _are_sums(numbers: list[tuple[str, pl.Series]], fewest: float, is_whole: bool) -> bool:
    """Whether at least `fewest` of the cells are the sums of their columns."""
    columns = [_shares(*pair) for pair in numbers]
    # With subtotals, or the totals at both ends, the other rows hold everything twice.
    for times in (1, 2):
        terms = [len(shares) for shares in columns if _add_up_to(times, shares, is_whole)]
        if sum(terms) >= _FEWEST_TERMS and len(terms) >= max(fewest, times):
            return True
    return False


def _shares(cell: str, column: pl.Series) -> np.ndarray:
    """The column's numbers other than zero, as shares of the cell."""
    text = stripped(pl.concat([pl.Series([cell]), column]))
    numbers = parse_numbers(text, decimal_evidence(text, "")[0] or ".").to_numpy()
    terms = numbers[1:][np.isfinite(numbers[1:]) & (numbers[1:] != 0)]
    return terms / numbers[0] if np.abs(terms).max(initial=0) <= abs(numbers[0]) < np.inf else terms[:0]


def _add_up_to(whole: int, shares: np.ndarray, is_whole: bool) -> bool:
    if len(shares) < 3:
        return False
    if not is_whole:
        # No row of data outweighs the many thousands of a full block.
        return len(shares) > _FULL_BLOCK and shares.min() > 0 and shares.sum() <= 1
    # In a series that doubles, every number is about the sum of those before it.
    doubles = np.allclose(np.sort(shares)[-3:], [1 / 8, 1 / 4, 1 / 2], atol=_ROUNDING)
    return abs(shares.sum() - whole) <= _ROUNDING and not doubles
