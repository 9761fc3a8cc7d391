import gzip
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.tables import text as table_text
from RadReceptorLogic.tables.reading import find_column, numbers, read_table

CLEAN = "id,size,ER\n007,12.5,+\n7,,-\nP3,-1234.25,+\n"
AS_SAVED = {
    "clean": CLEAN,
    "European Excel": "\ufeffid;size;ER\r\n007;12,5;+\r\n;;\r\n7;#N/A;-\r\n\r\nP3;-1234,25;+\r\n;;\r\n",
    "tabs and capitals": "ID\tSIZE \ter\n007\t12.5\t+\n7\tn/a\t-\nP3\t−1234.25\t+",
    "title, units and total": "My cohort\n\nid,size,ER\n,mm,\n007, 12.5 , +\n7,NA,-\nP3,-1234.25,+\nTotal,9,\n",
    "group names": "Patient,Imaging,\nid,size,ER,\n" + CLEAN.split("\n", 1)[1].replace("\n", ",\n"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "row names": CLEAN.removeprefix("id"),
    "quoted decimal commas": 'id,size,ER\n007,"12,5",+\n7,,-\nP3,"-1234,25",+\n',
}


def saved(folder, text, name="table.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


def assert_is_the_clean_table(table):
    assert list(table["id"]) == ["007", "7", "P3"]
    np.testing.assert_array_equal(table[find_column(table, "size")], [12.5, np.nan, -1234.25])
    assert list(table[find_column(table, "ER")]) == ["+", "-", "+"]
    assert table.shape == (3, 3)


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert_is_the_clean_table(read_table(saved(tmp_path, AS_SAVED[form]), "id"))


def test_a_workbook_is_read_from_the_sheet_that_has_the_id(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in (["Cohort"], [], ["ID", "size", "ER"], ["007", 12.5, "+"], [7, "#N/A", "-"], ["P3", -1234.25, "+"]):
        sheet.append(row)
    book.save(tmp_path / "table.XLSX")
    table = read_table(tmp_path / "table.XLSX", "id")
    assert_is_the_clean_table(table)
    assert list(table.index) == [4, 5, 6]


def test_the_duke_workbook_with_three_header_rows_agrees_with_its_label_file(data):
    book = read_table(data / "tables/duke/Clinical_and_Other_Features.xlsx", "patient id")
    labels = read_table(data / "tables/duke/labels.csv", "patient id")
    assert (
        book[["patient id", "ER", "PR", "HER2"]].values.tolist()
        == labels[["patient id", "ER", "PR", "HER2"]].values.tolist()
    )


@pytest.mark.parametrize("cell", ["12 mm", "inf", '"1,234"', "about 3"])
def test_a_bad_or_ambiguous_cell_is_named_by_row_and_column(tmp_path, cell):
    table = read_table(saved(tmp_path, f"id,size\nA,1\n\nB,{cell}\nC,3\n"), "id")
    with pytest.raises(InputError, match="Row 4, column 'size'"):
        numbers(table, ["size"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "nothing in"),
        ("id,size\n", "no rows"),
        ("id,size\nA,1\n,2\n", "Row 3 .* has no 'id'"),
        ("id,size\nA,1\nB,2,5\nC,1\n", "more cells than the header"),
        ("patient,size\nA,1\n", "no column 'id'"),
        ("id,id,size\nA,B,1\n", "Did you mean"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_an_unreadable_table_gets_its_cause_and_never_its_path(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause) as raised:
        read_table(saved(tmp_path, content, "Müller.csv"), "id")
    assert "Müller" not in str(raised.value)


@pytest.mark.parametrize("name", ["table.xlsx", "table.csv.gz", "table.xls"])
def test_a_damaged_binary_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="not readable"):
        read_table(saved(tmp_path, b"\xd0\xcf\x11\xe0 broken", name), "id")


def test_tables_past_the_limits_are_refused(tmp_path, monkeypatch):
    wide = saved(tmp_path, "id," + ",".join(map(str, range(table_text.MAX_COLUMNS))) + "\nA\n", "wide.csv")
    long = saved(tmp_path, "id,x\n" + "A,1\n" * table_text.MAX_ROWS, "long.csv")
    monkeypatch.setattr(table_text, "MAX_BYTES", 1_000_000)
    packed = saved(tmp_path, gzip.compress(b"0" * 2_000_000), "packed.csv.gz")
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", "0" * 2_000_000)
    for path in (wide, long, packed, tmp_path / "packed.xlsx"):
        with pytest.raises(InputError, match="past the limit"):
            read_table(path, "id")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_our_own_csv_reads_back_exactly(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    with writing(replace=True) as outputs:
        outputs.csv(path, [{"id": f"={index}", "-x": value} for index, value in enumerate(values)])
    table = read_table(path, "id")
    assert list(table["id"]) == [f"={index}" for index in range(len(values))]
    assert list(table["-x"]) == values


@given(st.text('id,;\t"\n\r 1.5-', max_size=40))
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, text):
    try:
        assert read_table(saved(tmp_path_factory.mktemp("table"), "id,x\n" + text), "id")["id"].notna().all()
    except InputError as error:
        assert "table" in str(error)
