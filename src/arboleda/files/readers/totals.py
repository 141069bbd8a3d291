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
    label = next(iter(words.values()), "")
    is_labelled = (
        len(words) == 1
        and (label in expected.totals_labels or (_TOTAL.fullmatch(label) and label not in expected.levels))
        and not (stripped(rest.cells.to_series(min(words))) == label).any()
    )
    if not is_labelled and not _are_sums(cells, rest.cells, is_whole):
        return block
    notes.append(Note("totals_row", value=label or next(filter(None, cells)), line=block.lines[row]))
    return rest


def _are_sums(cells: list[str], others: pl.DataFrame, is_whole: bool) -> bool:
    """Whether the cells sum up a quarter of the columns of numbers. Rates and years do not add up."""
    places = [place for place, cell in enumerate(cells) if is_value(cell)]
    # With no label or gap, one column is not enough: it may be a series that doubles.
    fewest = max(1 if len(places) < len(cells) else 2, min(len(places), _SUMMED_COLUMNS) / 4)
    terms = [_terms_summed(cells[k], others.to_series(k), is_whole) for k in places[:_SUMMED_COLUMNS]]
    return sum(terms) >= _FEWEST_TERMS and len(terms) - terms.count(0) >= fewest


def _terms_summed(cell: str, column: pl.Series, is_whole: bool) -> int:
    """How many numbers of the column add up to the cell; 0 if they do not."""
    for text in (column.head(_FIRST_LOOK), column):
        text = stripped(pl.concat([pl.Series([cell]), text]))
        numbers = parse_numbers(text, decimal_evidence(text, "")[0] or ".").to_numpy()
        total, terms = numbers[0], numbers[1:][np.isfinite(numbers[1:]) & (numbers[1:] != 0)]
        if not np.abs(terms).max(initial=0) < abs(total) < np.inf:
            return 0
    share = (terms / total).sum()
    if not is_whole:
        # No row of data outweighs the many thousands of a full block.
        return len(terms) if len(terms) > _FULL_BLOCK and terms.min() > 0 < share <= 1 else 0
    return len(terms) if len(terms) > 2 and abs(share - 1) <= _ROUNDING else 0
