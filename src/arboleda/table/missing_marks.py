"""What people write in a cell that has no value."""

# Marks that can also name a category: North America, or the answer "not applicable".
AMBIGUOUS_MARKS = frozenset({"NA", "N/A", "n/a", "N.A.", "NULL", "null"})
MISSING_MARKS = AMBIGUOUS_MARKS | (
    {"", "?", "<NA>", "NaN", "nan", "NaT", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
    | {"#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¿NOMBRE?", "#¡NUM!", "#¡NULO!"}
)
# Among numbers or dates, these mean no value too. Among words they can be values: a veneer of "None".
NUMERIC_MISSING_MARKS = frozenset(
    ["-", "--", "---", "\u2013", "\u2014", ".", "..", "None", "none", "na", "N/D", "n/d", "s/d"]
)
ALL_MARKS = MISSING_MARKS | NUMERIC_MISSING_MARKS

PADDING = " \t\n\r\0\u00a0\u200b\u202f\u3000\ufeff"
