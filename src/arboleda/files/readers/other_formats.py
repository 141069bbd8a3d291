"""Files that are not read, named for what they are, with what to do."""

import re

from arboleda.messages.errors import InputError

# How each starts, what it is, and the way from it to a file that can be read.
_FORMATS = (
    (rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*+@relation\s", "in Weka's ARFF format", "Save it as CSV in Weka"),
    (rb"\$FL[23]", "an SPSS data file", "Export it as CSV, or open it with pandas.read_spss"),
    (
        rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\x00",
        "a Stata data file",
        "Save it with Stata's `export delimited`, or open it with pandas.read_stata",
    ),
    (rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS data file", "Open it with pandas.read_sas"),
    (rb"ARROW1|FEA1", "an Arrow or Feather file", "Save it as Parquet"),
    (rb"SQLite format 3\x00", "an SQLite database", "Export the table as CSV"),
    (rb"\x89HDF", "an HDF5 file", "Save the table as Parquet or CSV"),
    (rb"%PDF-", "a PDF document", "Copy its table to a spreadsheet"),
    (
        rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|table|\?xml)[\s>]",
        "HTML or XML",
        "Open it in a spreadsheet and save it as xlsx or CSV",
    ),
    (rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd", "an archive", "Unpack it first"),
)


def refuse_other_formats(start: bytes) -> None:
    for signature, name, advice in _FORMATS:
        if re.match(signature, start):
            raise InputError(f"The file is {name}, which Arboleda does not read. {advice}.")
