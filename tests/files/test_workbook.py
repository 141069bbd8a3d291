import io
import zipfile
from datetime import timedelta

import openpyxl
import pytest
import xlwt

ROWS = [[f"town {k}", k + 0.5, 7 * k % 5, 3 * k % 7, 9 + k % 2] for k in range(12)]
NAMES = ["town", "farms", "shops", "mills", "tax"]


def xlsx(rows, merges=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append([cell if cell != "" else None for cell in row])
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(file)
    return file.getvalue()


def xls(rows):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Sheet")
    for line, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.write(line, place, cell)
    book.save(file)
    return file.getvalue()


class Xml(str):
    """A cell of an ods file that is already written out."""


def ods(rows):
    def cell(value):
        if isinstance(value, Xml):
            return value
        kind = "string" if isinstance(value, str) else "float"
        stored = "" if kind == "string" else f'office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="{kind}" {stored}>{text}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("table", "office", "text")
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table {spaces} table:name="Sheet">{body}</table:table>')
    return file.getvalue()


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_each_kind_of_workbook_is_read_with_no_warning(read, save):
    table = read(save([NAMES, *ROWS]))
    assert (table.columns, list(map(list, table.rows())), read.notes) == (NAMES, ROWS, "")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (["town,output,,,tax", ",farms,shops,mills,"], NAMES),
        (["town,output,,,tax", ",farms,shops,mills,EUR"], NAMES),
        (["town,output,output,output,tax", ",farms,shops,mills,"], NAMES),
        (["town,output,,,tax", ",farms,trade,,", ",,shops,mills,"], NAMES),
        (["town,output,,,", ",farms,shops,mills,tax", ",t,t,t,EUR"], NAMES),
        (["town,mass,mass,mills,tax", ",kg,lb,t,"], ["town", "mass kg", "mass lb", "mills", "tax"]),
        (["town,sales,,,tax", ",2021,2022,2023,"], ["town", "2021", "2022", "2023", "tax"]),
        (
            ["town,men,,women,", ",2010,2020,2010,2020"],
            ["town", "men 2010", "men 2020", "women 2010", "women 2020"],
        ),
        ([",a,,b,", ",x,y,x,y", "town,,,,"], ["town", "a x", "a y", "b x", "b y"]),
        (
            [",2022,,2023,", "town,men,women,men,women"],
            ["town", "2022 men", "2022 women", "2023 men", "2023 women"],
        ),
    ],
)
def test_a_header_of_several_rows_names_every_column(read, header, names):
    table = read(xlsx([["Accounts"], *(row.split(",") for row in header), *ROWS]))
    assert (table.columns, list(map(list, table.rows()))) == (names, ROWS)


def test_a_cell_merged_down_a_column_is_in_each_of_its_rows(read):
    rows = [["", {0: "north", 4: "south"}.get(k, ""), k * k] for k in range(9)]
    table = read(xlsx([[], ["", "region", "n"], *rows], ["B3:B6", "B7:B10"]))
    assert table["region"].to_list() == ["north"] * 4 + ["south"] * 4 + [None]


def test_a_cell_merged_down_is_in_each_row_of_an_ods_sheet(read):
    margin = Xml('<table:table-cell table:number-columns-repeated="2"/>')
    covered = Xml("<table:covered-table-cell/>")
    north = Xml(
        '<table:table-cell table:number-rows-spanned="2" office:value-type="string">'
        "<text:p>north</text:p></table:table-cell>"
    )
    as_pandas_writes = Xml(north.replace('="2"', '="9" table:number-columns-spanned="0"'))
    rows = [["n", "region"], [3, as_pandas_writes], [8], [4, "south"], [7, north], [5, covered], [9]]
    table = read(ods([[margin], *([margin, *row] for row in rows)]))
    assert table["region"].to_list() == ["north", "north", "south", "north", "north", None]


def test_durations_are_hours_past_a_day_too(read):
    waits = [timedelta(hours=hours) for hours in (0.5, 23, 59.25, 240)]
    assert read(xlsx([["wait", "n"], *([wait, 1] for wait in waits)]))["wait"].to_list() == [
        0.5,
        23,
        59.25,
        240,
    ]
    assert read("wait,n\n59:15:00,1\n2 days 01:30:00,1\n-0:30:00,1\n")["wait"].to_list() == [
        59.25,
        49.5,
        -0.5,
    ]
