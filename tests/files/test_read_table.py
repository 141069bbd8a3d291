import csv
import gzip
import io
import unicodedata
import zipfile
from datetime import date, datetime, timedelta

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from arboleda import read_table
from arboleda.files.readers import delimited, layout, workbook

HEADER = ["id", "sold", "región", "area", "price"]
ROWS = [
    [
        k + 1,
        datetime(2023, 1, 2) + timedelta(days=11 * k),
        ["Málaga", "La Coruña", "#1 zone", "Cádiz, costa"][k % 4],
        None if k == 3 else 40.25 + 97 * k,
        -3500 + 1250 * k,
    ]
    for k in range(30)
]
CLEAN = pl.DataFrame(ROWS, schema=HEADER, orient="row")


def as_text(delimiter=",", number=str, day="%Y-%m-%d", gap="", header=HEADER, **dialect):
    text = io.StringIO()
    rows = [[k, f"{d:{day}}", r, gap if a is None else number(a), number(p)] for k, d, r, a, p in ROWS]
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **dialect).writerows([header, *rows])
    return text.getvalue()


def with_line(text, number, line):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[: number - 1], line + "\n", *lines[number - 1 :]])


def continental(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


TEXT = as_text()
FORMS = {
    "plain": TEXT,
    "semicolons": as_text(";"),
    "tabs": as_text("\t"),
    "bars": as_text("|"),
    "all quoted": as_text(quoting=csv.QUOTE_ALL),
    "decimal commas": as_text(";", lambda value: str(value).replace(".", ",")),
    "thousands points": as_text(";", continental),
    "thousands commas": as_text(number="{:,}".format),
    "thousands spaces": as_text(";", lambda value: continental(value).replace(".", "\u00a0")),
    "currency": as_text(number=lambda value: f"${value:,}" if value >= 0 else f"(${-value:,})"),
    "trailing minus": as_text(number=lambda value: f"{abs(value)}{'-' * (value < 0)}"),
    "typographic minus": as_text(number=lambda value: str(value).replace("-", "\u2212")),
    "units": as_text(number="{} m2".format),
    "exponents": as_text(number="{:.8e}".format),
    "NA": as_text(gap="NA"),
    "question mark": as_text(gap=" ?"),
    "dash": as_text(gap="-"),
    "spreadsheet error": as_text(gap="#DIV/0!"),
    **{day: as_text(day=day) for day in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y"]},
    **{day: as_text(day=day) for day in ["%B %d, %Y", "%a, %d %b %Y", "%Y-%m-%dT00:00:00Z"]},
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "windows-1252": TEXT.encode("cp1252"),
    "utf-16": as_text("\t").encode("utf-16"),
    "decomposed accents": unicodedata.normalize("NFD", TEXT),
    "gzip": gzip.compress(TEXT.encode("cp1252")),
    "windows line ends": TEXT.replace("\n", "\r\n"),
    "old mac line ends": TEXT.replace("\n", "\r"),
    "mixed line ends": TEXT.replace("\n", "\r\n", 7),
    "no last line end": TEXT.rstrip(),
    "blank rows": with_line(with_line(TEXT, 5, ""), 9, "   ") + ",,,,\n,,,,\n\n",
    "empty last columns": TEXT.replace("\n", ",,\n"),
    "data rows end in a comma": TEXT.replace("\n", ",\n").replace("price,", "price"),
    "stray spaces": as_text(";").replace(";", " ; "),
    "space before quotes": as_text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title": "Sales, 2023\n\n" + TEXT,
    "padded title": "Sales,,,,\nExported,2024-01-05,,,\n,,,,\n" + TEXT,
    "excel's sep line": "sep=;\n" + as_text(";"),
    "group names": "Sale,Sale,House,House,Money\n" + TEXT,
    "units row": with_line(TEXT, 2, ",,,m2,EUR"),
    "totals": TEXT + "Total,,,43071.25,438750\n",
    "row of dashes": with_line(TEXT, 2, ",,,-,-"),
    "rule of dashes": with_line(TEXT, 2, "--,----,------,----,-----"),
    "totals on top": with_line(TEXT, 2, ",,España,43071.25,438750"),
    "totals under another name": TEXT + ",,España,43071.25,438750\n",
    "padded footnotes": TEXT + ",,,,\nLand registry of Spain,,,,\n(1) Provisional.,,,,\n,,,,\n",
    "footnote with commas": TEXT + "Source: registry, 2023\n* Provisional figures\n",
    "totals and a footnote": TEXT + "Total,,,43071.25,438750\nFuente:,INE,,,\n",
    "footnote": TEXT + "\nSource: land registry\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    assert_frame_equal(read(FORMS[form]), CLEAN, check_dtypes=False, check_exact=True)


@pytest.mark.parametrize(
    "form", ["title", "units row", "totals", "totals on top", "footnote", "padded footnotes"]
)
def test_skipped_lines_are_announced(read, form):
    read(FORMS[form])
    assert "skipped" in read.notes


def test_a_clean_file_gets_types_and_no_notes(read):
    assert read(TEXT).dtypes == [pl.Int64, pl.Datetime("us"), pl.String, pl.Float64, pl.Int64]
    assert not read.notes


def test_a_file_with_no_header_keeps_its_first_row(read):
    table = read(TEXT.partition("\n")[2])
    assert table.columns == [f"column_{k}" for k in range(1, 6)]
    assert table.rows() == CLEAN.rows()


@pytest.mark.parametrize("options", [{}, {"header": 2}])
@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_a_header_that_is_one_field_short_leaves_the_first_for_row_names(read, delimiter, options):
    table = read("Sales\n" + as_text(delimiter, header=HEADER[1:]), **options)
    assert_frame_equal(table, CLEAN.rename({"id": "row_names"}))
    assert "line 2 is one field short" in read.notes


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("mpg,cyl\nMazda,21.5,6\nFiat,32.4,4\n", {"row_names": "Mazda", "mpg": 21.5, "cyl": 6}),
        ("sky,play\na,sun,no\nb,sun,yes\nc,rain,no\n", {"row_names": "a", "sky": "sun", "play": "no"}),
        ("x\n1,2.5\n2,3.5\n", {"row_names": 1, "x": 2.5}),
        ("Sales\n7,2.5\n9,3.5\n", {"column_1": 7, "column_2": 2.5}),
        ("Sales,2023\na,b,c\n1,2,3\n4,5,6\n", {"a": 1, "b": 2, "c": 3}),
        (
            "Sales,north\nsky,heat,play\nsun,hot,no\nsun,hot,yes\n",
            {"sky": "sun", "heat": "hot", "play": "no"},
        ),
    ],
)
def test_a_short_header_is_told_from_a_title(read, text, first_row):
    assert read(text).row(0, named=True) == first_row


def test_a_short_header_above_rows_with_no_names_is_refused(read):
    with pytest.raises(ValueError, match="line 1 has 2 fields and the rows have one more"):
        read("a,b\n1,2,3\n1,5,6\n2,8,9\n")


def test_a_remark_past_the_last_column_does_not_shift_the_names(read):
    with pytest.raises(ValueError, match="Line 3 has 4 fields where the table has 3"):
        read("id,a,b\n1,2,3,\n2,5,6,checked\n3,8,9,\n")


def test_an_empty_column_keeps_its_position_in_a_file_with_no_header(read):
    assert read("1,,5,\n2,,7,\n").rows() == [(1, None, 5), (2, None, 7)]


@pytest.mark.parametrize("header", ["0,1,2,3", "0,1,2,target", "name,2019,2020,2021"])
def test_names_may_be_numbers(read, header):
    table = read(header + "\n" + "".join(f"{k}.5,{k},7,{k % 2}\n" for k in range(20)))
    assert (table.columns, table.height) == (header.split(","), 20)


def test_a_table_of_words_may_have_a_header_or_none(read):
    body = "sunny,hot,no\nrainy,mild,yes\nsunny,mild,no\nrainy,hot,yes\n"
    assert read("sky,heat,play\n" + body).height == read(body).height == 4


def test_the_header_can_be_named(read):
    assert read("5,9\n1,2\n3,4\n", header=1).columns == ["5", "9"]
    assert read("a,b\nc,d\n", header=0).height == 2


def test_a_first_row_with_a_word_for_its_number_is_data(read):
    assert read("name,age\nBob,unknown\n" + "".join(f"n{k},{k}\n" for k in range(20))).height == 21


def test_rows_that_start_with_a_hash_are_rows(read):
    assert read("tag,n\n#a,1\nb,2\n#c,3\n")["tag"].to_list() == ["#a", "b", "#c"]


def test_repeated_and_odd_names_all_survive(read):
    assert read("a,a,,*,^x$\n1,2,3,4,5\n6,7,8,9,0\n").columns == ["a", "a_2", "column_3", "(*)", "(^x$)"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("31,2023-01-01,sur,5", "Line 12 has 4 fields where the table has 5"),
        ("31,2023-01-01,sur,5,6,7", "Line 12 has 6 fields where the table has 5"),
        ("Second region", "Line 12, 'Second region', interrupts the table"),
        (",".join(HEADER), "Line 12 repeats the header"),
        ('31,2023-01-01,sur,5,"6', "Line 12 opens a quote"),
    ],
)
@pytest.mark.parametrize("block", [100, 1 << 20])
def test_a_broken_row_is_named_and_never_dropped(read, monkeypatch, line, message, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    with pytest.raises(ValueError, match=message):
        read(with_line(TEXT, 12, line))


@pytest.mark.parametrize("block", [7, 60, 1 << 20])
def test_quotes_and_line_breaks_in_cells_survive_any_block_size(read, monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    table = read("n,part\n" + '1,"two\nlines, ""quoted"""\n2,5" pipe\n3,6" pipe\n' * 5)
    assert table["part"].to_list() == ['two\nlines, "quoted"', '5" pipe', '6" pipe'] * 5


def test_a_few_words_among_numbers_are_missing_and_announced(read):
    table = read(as_text(gap="about 300"))
    assert_frame_equal(table, CLEAN)
    assert "'about 300' on line 5" in read.notes


def test_many_words_among_numbers_are_categories_and_announced(read):
    table = read("children,y\n" + "0,1\n1,1\n2,0\n3+,0\n" * 10)
    assert table["children"].dtype == pl.String
    assert "'3+'" in read.notes


def test_codes_that_start_with_digits_are_categories(read):
    table = read("kind,class\n" + "1Fam,1st\n" * 30 + "2fmCon,2nd\n")
    assert table.dtypes == [pl.String, pl.String]


@pytest.mark.parametrize("spelling", ["192.168.100.{}", "10.200.150.{}", "192.168.001.{:03}"])
def test_ip_addresses_are_categories_and_say_nothing_of_the_decimal_mark(read, spelling):
    addresses = [spelling.format(host) for host in range(98, 140)]
    table = read("host,load\n" + "".join(f"{address},1.250\n" for address in addresses))
    assert table.rows() == [(address, 1.25) for address in addresses]
    assert not read.notes


@pytest.mark.parametrize(
    "amounts", [[1_200_100_150, 3_725_410_980, 2_118_904_377], [1_200_000_000, 2_000_000_000]]
)
def test_billions_with_thousands_points_are_numbers(read, amounts):
    assert read("n;debt\n" + "".join(f"1;{continental(n)}\n" for n in amounts))["debt"].to_list() == amounts


def test_none_is_a_word_among_words_and_a_gap_among_numbers(read):
    assert read("veneer,area\nNone,None\nStone,12\nStone,15\n").row(0) == ("None", None)


@pytest.mark.parametrize(
    ("words", "gap", "options", "last"),
    [
        ("low high NA", "", {}, "NA"),
        ("low high N/A", "NA", {}, "N/A"),
        ("EU APAC NA", "NA", {}, "NA"),
        ("low high NA", "NA", {"categorical": ["word"]}, "NA"),
        ("low high NA", "NA", {}, None),
        ("ES FR NULL", "NULL", {}, None),
        ("Yes No NA", "", {}, None),
        ("NA NA NA", "", {}, None),
        ("low high NaN", "", {}, None),
        ("EU APAC NA", "", {"missing": ["NA"]}, None),
    ],
)
def test_na_among_words_is_a_category_unless_the_file_shows_otherwise(read, words, gap, options, last):
    rows = zip(words.split(), [gap, 2, 3], strict=True)
    table = read("word,size\n" + "".join(f"{word},{size}\n" for word, size in rows), **options)
    assert (table["word"][-1], table["size"].to_list()) == (last, [None, 2, 3])
    assert (f"give missing='{last}'" in read.notes) == (last is not None)


def test_a_missing_mark_matches_a_number_however_it_is_spelled(read):
    table = read("a;b\n-200,0;-200\n2,5;3\n", missing=[-200])
    assert table.rows() == [(None, None), (2.5, 3)]


def test_a_percentage_is_the_number_that_a_spreadsheet_stores(read):
    assert read("share,n\n12.3%,1\n100%,2\n7 %,3\n")["share"].to_list() == [0.123, 1, 0.07]


def test_long_ids_and_categorical_codes_stay_exact(read):
    table = read("id,zip\n9007199254740993,01234\n9007199254740995,00501\n", categorical=["ZIP"])
    assert table.row(0) == (9007199254740993, "01234")


def test_spellings_of_a_word_are_one_level_but_short_codes_are_not(read):
    table = read("city,gene,n\n" + "Lima,Aa,1\nLima,AA,2\nLIMA,aa,3\nlima.,aa,4\n")
    assert (table["city"].unique().to_list(), table["gene"].n_unique()) == (["Lima"], 3)


def test_ambiguous_dates_ask_for_their_order(read):
    text = "day,n\n01/02/2024,1\n03/04/2024,2\n"
    with pytest.raises(ValueError, match=r"Line 2 has '01/02/2024'.*date_order='dmy' or date_order='mdy'"):
        read(text)
    assert read(text, date_order="dmy")["day"][0] == datetime(2024, 2, 1)
    assert read(text, date_order="mdy")["day"][0] == datetime(2024, 1, 2)


def test_one_late_date_settles_the_order_of_every_column(read):
    table = read("from,to\n" + "01/02/2024,03/02/2024\n" * 3001 + "13/02/2024,04/03/2024\n")
    assert table.row(0) == (datetime(2024, 2, 1), datetime(2024, 2, 3))


def test_ambiguous_numbers_ask_for_their_decimal_mark(read):
    text = "a;b\n1.234;1\n950;2\n"
    with pytest.raises(ValueError, match=r"Line 2 has '1\.234'.*decimal='\.' or decimal=','"):
        read(text)
    assert read(text, decimal=",")["a"][0] == 1234
    assert read(text, decimal=".")["a"][0] == read(text.replace(";", ","))["a"][0] == 1.234


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("5 de marzo de 2024", datetime(2024, 3, 5)),
        ("05-dic-2024", datetime(2024, 12, 5)),
        ("March 1st, 2024", datetime(2024, 3, 1)),
        ("20240305", datetime(2024, 3, 5)),
        ("2024-03", datetime(2024, 3, 1)),
        ("3/25/2024 1:30 PM", datetime(2024, 3, 25, 13, 30)),
        ("3/25/2024 12:05:09 a. m.", datetime(2024, 3, 25, 0, 5, 9)),
        ("2024-03-05T10:00:00.25+02:00", datetime(2024, 3, 5, 8, 0, 0, 250000)),
    ],
)
def test_dates_in_other_spellings(read, cell, moment):
    assert read(f"when;n\n{cell};1\n")["when"][0] == moment


def test_serial_numbers_are_dates_only_under_such_a_name(read):
    assert read("sale_date,salary\n45356.5,45356\n").row(0) == (datetime(2024, 3, 5, 12), 45356)


def test_many_times_of_day_are_hours(read):
    table = read("at,n\n" + "".join(f"{k // 4 % 24}:{k % 4 * 15 + k // 96:02},1\n" for k in range(192)))
    assert table["at"][6] == 1.5


def test_another_encoding_can_be_named(read):
    assert read("город,n\nОмск,1\n".encode("cp1251"), encoding="cp1251").columns[0] == "город"  # noqa: RUF001


@pytest.mark.parametrize("word", ["é", "Año", "°C", "±", "東京", "€", "naïve—“quoted”"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_one_accent_in_a_file_is_decoded(read, word, encoding):
    word = word.encode(encoding, "replace").decode(encoding)
    assert read(("x,y\n" + "ab,1\n" * 500 + f"a{word},2\n").encode(encoding))["x"][-1] == f"a{word}"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        (TEXT, {"encoding": "klingon"}, "not a known encoding"),
        (TEXT.encode("cp1252"), {"encoding": "utf-8"}, "not all utf-8"),
        (TEXT, {"sheet": 1}, "is for workbooks"),
        (gzip.compress(TEXT.encode())[:-20], {}, "cut short"),
        (b"PAR1 and no more", {}, "Parquet"),
        (b"PK\x03\x04 and no more", {}, "damaged"),
        (bytes(range(256)) * 9, {}, "`encoding`"),
        ("," * layout.MAX_COLUMNS + "x\n", {}, "more than 100,000 columns"),
    ],
    ids=range(10),
)
def test_a_bad_file_gets_its_cause(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_parquet_keeps_its_types(read):
    file = io.BytesIO()
    stored = {"day": [date(2024, 1, 2)], "x": [float("nan")], "on": [True], "tags": [["a"]], "n": [3]}
    pl.DataFrame(stored).write_parquet(file)
    assert read(file.getvalue()).row(0) == (datetime(2024, 1, 2), None, "true", ["a"], 3)


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    CLEAN[:10].write_parquet(tmp_path / "a.parquet")
    CLEAN[10:].write_parquet(tmp_path / "b.parquet")
    assert_frame_equal(read_table(tmp_path), CLEAN)


def as_workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_a_workbook_is_read_from_its_main_sheet_or_the_named_one(read):
    offset = [[], [None, "Sales"], *([None, *row] for row in [HEADER, *ROWS])]
    content = as_workbook(Notes=[["key", "value"], ["ratio", 1.234]], Sales=offset)
    assert_frame_equal(read(content), CLEAN)
    assert "'Sales'" in read.notes
    assert read(content, sheet="notes").row(0) == read(content, sheet=1).row(0) == ("ratio", 1.234)
    with pytest.raises(ValueError, match="Did you mean 'Sales'"):
        read(content, sheet="sale")


def test_a_workbook_past_the_limits_is_refused(read, monkeypatch):
    with pytest.raises(ValueError, match="stray cells"):
        read(as_workbook(Sales=[HEADER, *[[]] * 9000, {"XFD": 1}]))
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more"):
        read(as_workbook(Sales=[HEADER, *ROWS]))


def zipped(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, TEXT)
    return file.getvalue()


def test_a_zip_of_one_table_is_read_and_any_other_is_named(read):
    assert_frame_equal(read(zipped("sales/table.csv", "__MACOSX/._table.csv")), CLEAN)
    assert_frame_equal(read(zipped("table")), CLEAN)
    with pytest.raises(ValueError, match=r"zip archive of 'a\.csv', 'b\.csv'.*Unpack it"):
        read(zipped("a.csv", "b.csv"))


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"% iris\n\n@RELATION iris\n@ATTRIBUTE a REAL\n@DATA\n1\n", "ARFF"),
        (b"$FL2@(#) IBM SPSS STATISTICS", "SPSS"),
        (b"<stata_dta><header><release>118", "Stata"),
        (b"r\x02\x01\x00\x03\x00", "Stata"),
        (b"<html><body><table>", "HTML"),
    ],
)
def test_another_format_is_named(read, start, name):
    with pytest.raises(ValueError, match=f"{name}.*does not read"):
        read(start)


@pytest.mark.parametrize(
    "word", ["Peñalba", "Río", "José", "Müller", "São Paulo", "François", "sí", "Chocó", "NARIÑO", "Köln"]
)
@pytest.mark.parametrize("encoding", ["cp850", "cp1252"])
def test_the_western_code_pages_are_told_apart(read, word, encoding):
    assert read(("x,y\n" + "ab,1\n" * 300 + f"{word},2\n").encode(encoding))["x"][-1] == word
    assert ("cp850" in read.notes) == (encoding == "cp850")


@pytest.mark.parametrize("encoding", ["ascii", "utf-8", "cp1252"])
def test_one_bad_byte_is_named_by_its_line(read, encoding):
    with pytest.raises(ValueError, match="line 12 has '31,2023-01-01,sur\ufffd"):
        read(with_line(TEXT, 12, "31,2023-01-01,sur~,5,6").encode(encoding, "ignore").replace(b"~", b"\x90"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("cell", ["€7x", "±x", "°C", "x²", "¿sí?", "a—b"])
def test_a_lone_symbol_survives_each_encoding(tmp_path, cell, encoding):
    (tmp_path / "table.csv").write_text(f"a,b\n$x,1\n{cell},2\n$y,3\n", encoding)
    assert read_table(tmp_path / "table.csv")["a"].to_list() == ["$x", cell, "$y"]
