import datetime
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sosproof as sos
from sosproof.core.tables import cells
from sosproof.formats.tables import read_table

VALUES = [[0.1, -2.0], [1.25, 3e-7], [4.0, 1234.5]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "data.csv"

    def read(text, columns=None):
        path.write_bytes(text.encode())
        return read_table(path, columns)

    return read


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n0.1,-2\n1.25,3e-7\n4,1234.5\n",
        "\ufeffx, y\r\n0.1, -2\r\n\r\n1.25 ,3E-07\r\n,\r\n4, 1234.5",
        "x,y\r0.1,-2\r1.25,3e-7\r4,1234.5\r",
        "x;y\n0,1;−2\n1,25;3e-7\n4;1234,5\n",
        "sep=;\nx;y;\n0.1;-2;\n1.25;3e-7;\n4;1234.5;\n",
        "x\ty\n0,1\t-2\n1,25\t3e-7\n4\t1234,5\n",
        '"x","y"\n"0,1","-2"\n"1,25","3e-7"\n"4","1234,5"\n',
        "Run 7; all samples\nx,y\n0.1,-2\n1.25,3e-7\n4,1234.5\n",
        "Results, 2024\n\nx,y\n0.1,-2\n1.25,3e-7\n4,1234.5\n",
        "Results,,\n,,\n,x,y\n,0.1,-2\n,1.25,3e-7\n,4,1234.5\n",
        "# x y\n 0.1   -2\n1.25 3e-7\n# checked\n4 1234.5\n",
        "x y\n0,1 -2\n1,25 3e-7\n4 1234,5\n",
        ",x,y\n0,0.1,-2\n1,1.25,3e-7\n2,4,1234.5\n",
        '"x" "y"\n"1" 0.1 -2\n"2" 1.25 3e-7\n"3" 4 1234.5\n',
    ],
)
def test_as_people_save_it(read, text):
    table = read(text)
    assert (table.names, table.values.tolist()) == (("x", "y"), VALUES)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.1,-2\n1.25,3e-7\n4,1234.5", VALUES),
        ("A title\n0.1,-2\n1.25,3e-7\n4,1234.5", VALUES),
        ("x,y\n1,5\n2,5", [[1, 5], [2, 5]]),
        ("body mass\n1,5\n2,5", [[1.5], [2.5]]),
        ("1,05\n2", [[1.05], [2]]),
        ("1,-5\n2,5", [[1, -5], [2, 5]]),
        ("0,1,2\n3,4,5", [[0, 1, 2], [3, 4, 5]]),
        ("0,1,2\n0.5,1.5,2.5", [[0.5, 1.5, 2.5]]),
        (",0\n0,0.5\n1,1.5", [[0.5], [1.5]]),
        ("7", [[7]]),
        ("The first run\nx\n7", [[7]]),
    ],
)
def test_the_first_row_is_kept_unless_it_is_a_header(read, text, values):
    assert read(text).values.tolist() == values


def test_what_was_skipped_is_told(read):
    assert read("Weights\n\nx\n1,5\n\n# 7\n2\n").notes == (
        "skipped the title line 1",
        "skipped the comment line 6",
        "skipped the blank line 5",
        "read commas as decimal marks",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5\n2,5", "line 1: is 1,5 two columns"),
        ("0,1\n0.5,1.5", "line 1 .* data or a header"),
        ("x;y\n15;1.234\n25;987", "line 2, column 'y': '1.234' may have .* thousands"),
        ("x\ty\n1,234\t5\n2\t6", "line 2, column 'x': '1,234' may have .* thousands"),
        ("x;y\n1,5;2\n1.234;6", "line 2.* comma, but line 3.* point"),
        ('x,y\n"1,234.5",2\n3,4', "line 2, column 'x'.* thousands"),
        ("x,y\n1,2\n3,\n5,6", "line 3, column 'y'.* missing"),
        ("x,y\n1,2\n3,NaN\n5,6", "line 3, column 'y'.* missing"),
        ("x,y\n1,2\n3,1e999", "line 3, column 'y'.* finite"),
        ("x,y\n1,2\n3,1_0", "line 3, column 'y'"),
        ("x,y\n1,2\n3,4\nTotal,6", "line 4, column 'x': 'Total'"),
        ("x,y\n1,2\nx,y\n3,4", "line 3"),
        ("x,y\n1,2\n3,4,5\n6,7", "line 3 .* 3 cells, but the header on line 1 has 2"),
        ("x,y\n1,5,2,5\n3,5,4,5", "line 2 .* 4 cells"),
        ("1.5,2\n3\n6,7", "line 2 .* the other rows have 2"),
        ("1.5,oops\n3,4\n5,6", "line 1 .* neither a header nor"),
        ("x,y\nNA,NA\n3,4\n5,6", "line 2 .* neither a header nor"),
        ("x,y\noops\n3,4\n5,6", "line 2"),
        ("body mass\nabout 2\n3", "Which is the header"),
        ("x,y\nm,kg\n3,4", "line 1 .* line 2 .* Which is the header"),
        ('x,y,z\n1,2,"a\n3,4,b\n5,6,c', "line 2: a quotation mark"),
        ("city,x\nOslo,1\nRome,2", "line 2, column 'city'.* Choose the columns"),
        ("x,y\n", "no column of numbers"),
        ("\n\n", "empty"),
        ("x\0,\0y\0", "UTF-8"),
    ],
)
def test_unclear_files_name_the_line_and_the_cause(read, text, cause):
    with pytest.raises(sos.InputError, match=f"data.csv: .*{cause}"):
        read(text)


def test_columns_by_name_or_number(read):
    text = "city,Mass,2020,note\nNew York,1.5,7,\nRome,2.5,8,late\n"
    assert read(text, ["2020", "mass"]).values.tolist() == [[7, 1.5], [8, 2.5]]
    text = text.replace("2020", "age")
    assert read(text, [2, "3", -2]).names == ("Mass", "age", "age")
    assert read(text, "age").values.tolist() == [[7], [8]]
    for column in ("height", 0, 5, 1.5):
        with pytest.raises(sos.InputError, match=r"no column .* from 1, are 'city', 'Mass'"):
            read(text, [column])
    with pytest.raises(sos.InputError, match="several columns"):
        read("x,x\n1,2", "x")


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1),
    st.sampled_from([",", ";", "\t", " ", "|"]),
    st.booleans(),
)
def test_floats_are_read_exactly(read, rows, separator, header):
    text = "\n".join(separator.join(map(str, row)) for row in [("a", "b")] * header + rows)
    if separator == ";":
        text = text.replace(".", ",")
    assert read(text).values.tobytes() == np.array(rows).tobytes()


@given(st.text('01x.,;\t\n "#-', max_size=20), st.sampled_from([None, "x", 1]))
def test_any_text_is_a_table_or_gets_our_error(read, text, columns):
    try:
        table = read(text, columns)
    except sos.InputError:
        return
    assert table.values.size and table.values.shape[1] == len(table.names)


def test_workbooks(tmp_path):
    path = tmp_path / "data.XLSX"
    rows = [["Results"], [], [None, "x", "y"], *([None, *row] for row in VALUES)]
    table = read_table(workbook(path, rows))
    assert (table.names, table.values.tolist()) == (("x", "y"), VALUES)
    for odd, cause in [("=1+1", "formula"), (datetime.date(2024, 1, 2), "2024"), (True, "True")]:
        with pytest.raises(sos.InputError, match=f"line 7, column 'x'.*{cause}"):
            read_table(workbook(path, [*rows, [None, odd, odd]]))
    with pytest.raises(sos.InputError, match="several sheets"):
        read_table(workbook(path, rows, rows))
    path.write_text("x,y\n1,2")
    with pytest.raises(sos.InputError, match=r"not an \.xlsx"):
        read_table(path)


def test_a_formula_gives_its_saved_value(tmp_path):
    draft = workbook(tmp_path / "draft.xlsx", [["x"], [1], ["=A2+1.5"]])
    with zipfile.ZipFile(draft) as old, zipfile.ZipFile(tmp_path / "data.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f>", b"</f><v>2.5</v>"))
    assert read_table(tmp_path / "data.xlsx").values.tolist() == [[1], [2.5]]


def test_empty_cells_after_a_row_are_no_column(read):
    assert read("a,b\n1,2,,\n3,4\n").values.tolist() == [[1, 2], [3, 4]]


def test_a_damaged_row_number_is_refused(tmp_path):
    workbook(tmp_path / "whole.xlsx", [["a"], [1], [2]])
    with (
        zipfile.ZipFile(tmp_path / "whole.xlsx") as source,
        zipfile.ZipFile(tmp_path / "damaged.xlsx", "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'<row r="3"', b'<row r="9999999"'))
    with pytest.raises(sos.InputError, match="at most 1,048,576 rows"):
        read_table(tmp_path / "damaged.xlsx")


def test_arrays(tmp_path):
    path = tmp_path / "data.npy"

    def read(array, columns=None):
        np.save(path, array)
        return read_table(path, columns)

    assert read(np.asfortranarray(VALUES)).values.tolist() == VALUES
    assert read(np.arange(2)).values.tolist() == [[0], [1]]
    assert read(VALUES, [-1]).names == ("2",)
    assert read(np.array([("a", 1.5)], [("id", "U1"), ("x", ">f4")]), "x").values == [[1.5]]
    for array, cause in [
        ([[1, 2], [np.nan, 3]], "row 2, column '1'"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.float64(1), "shape"),
        ([1j], "complex"),
        (np.array([{}]), "not a .npy file of numbers"),
    ]:
        with pytest.raises(sos.InputError, match=cause):
            read(array)


def test_limits_and_missing_files(read, tmp_path, monkeypatch):
    for name in ("none.csv", "none.npy", "none.xlsx"):
        with pytest.raises(sos.InputError, match="No such file"):
            read_table(tmp_path / name)
    with pytest.raises(sos.InputError, match=r"save it as \.csv"):
        read_table("old.xls")
    monkeypatch.setattr(cells, "MAX_CELLS", 5)
    np.save(tmp_path / "data.npy", VALUES)
    for attempt in (lambda: read("x,y\n1,2\n3,4"), lambda: read_table(tmp_path / "data.npy")):
        with pytest.raises(sos.TooLarge, match="limit of 5 cells"):
            attempt()


@pytest.mark.parametrize(
    "foot",
    ["Total,7,", "GRAND TOTAL:,7.5,", "Summe,7,", "Mean,2.3,\nStd dev,1.2,", ",7,", "Q1 total,7,"],
)
def test_rows_that_sum_up_the_others_are_left_out(read, foot):
    table = read(f"name,x,note\na,1,u\nb,2,v\nc,4,w\n{foot}\n", "x")
    assert table.values.tolist() == [[1], [2], [4]]
    assert table.notes[0].startswith("skipped the summary line")


def test_subtotals_are_left_out_if_they_add_up(read):
    text = "id,x\n1,1\n2,2\nSubtotal,3\n3,4\n4,5\nSubtotal,9\nTotal,12\n"
    assert read(text, "x").values.ravel().tolist() == [1, 2, 4, 5]


@pytest.mark.parametrize(
    "labels",
    ["Shell,Total,BP,Eni", "Up,Jaws,Heat,Total Recall", "good,average,poor,average", "a,b,c,"],
)
def test_a_sample_with_such_a_label_is_kept(read, labels):
    lines = [f"{label},{x}" for label, x in zip(labels.split(","), [1, 2, 4, 8], strict=True)]
    table = read("\n".join(["name,x", *lines]), "x")
    assert (table.values.ravel().tolist(), table.notes) == ([1, 2, 4, 8], ())
