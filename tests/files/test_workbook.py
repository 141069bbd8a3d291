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


def ods(rows):
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        stored = "" if kind == "string" else f'office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="{kind}" {stored}>{text}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Sheet">{body}</table:table>')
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
