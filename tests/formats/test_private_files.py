"""No record of a private file may change the exit status, the messages, or another row."""

import datetime
import json
import random

import numpy as np
import openpyxl
import pytest
from audits import audit
from click.testing import CliRunner

import sosproof as sos
from sosproof.cli import main
from sosproof.core.tables import cells
from sosproof.formats.tables import read_table

AGES = [b"p%d,%d" % (i, 30 + i % 11) for i in range(500)]
OPTIONS = "--method private-median --centre 50 --radius 50 --json"
PIECES = [*(bytes([b]) for b in b'"""",,;|\t #\r\n\n\0\xe9\xff019.-e'), b"\xef\xbb\xbf", b"nan"]


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def run(path, options):
    return CliRunner().invoke(main, ["mean", str(path), *f"{OPTIONS} {options}".split()])


def quoted(content):
    return b'"' + content.replace(b'"', b'""') + b'"'


@pytest.mark.parametrize("place", [0, 250, 499])
@pytest.mark.parametrize(
    "record",
    [
        quoted(b"a,90\n" * 600) + b",35",
        quoted(b"a,90\r\n" * 600),
        quoted(b"a,90\n" * 40_000) + b",35",
        b'"Ann\nLee",35',
        b'"Ann,35',
        b'Ann,"35',
        b"a,90\r" * 600,
        b"34",
        b"12;13,34",
        b"Jos\xe9,35",
        b"# 12,35",
        b",",
        b"",
        b"\0",
        b"Total,17500",
        b"name,age",
        b"a,1e999",
        b"," * 2000,
    ],
    ids=lambda record: repr(record[:12]),
)
def test_the_command_tells_nothing_of_one_record(file, record, place, monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 500)
    monkeypatch.setattr(cells, "MAX_MEGABYTES", 0)
    lines = [b"name,age", *AGES[:place], record, *AGES[place + 1 :], b""]
    result = run(file(b"\n".join(lines)), "--columns age --epsilon 50 --resolution 1")
    assert (result.exit_code, result.stderr) == (0, "")
    found = json.loads(result.stdout)
    assert (found["location"], found["columns"], found["rows"]) == ([35], ["age"], 500)


@pytest.mark.slow
@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("separator", [b",", b";", b"\t", b"|", b" "])
def test_arbitrary_bytes_in_one_record_change_at_most_that_row(file, separator, ending):
    generator = random.Random(separator + ending)

    def noise():
        pieces = generator.choices(PIECES, k=generator.randrange(12))
        return b"".join(pieces) if generator.random() < 0.8 else generator.randbytes(40)

    def one_line(content):
        return content.replace(b"\n", b"").replace(ending[-1:], b"")

    for trial in range(300):
        # Valid records may all span lines. A damaged one is a line among records of one line.
        if trial % 2:
            names = [quoted(noise()) for _ in range(5)]
            record = separator.join(quoted(noise()) for _ in range(generator.randrange(4)))
        else:
            names = [generator.choice([b"a", quoted(one_line(noise()))]) for _ in range(5)]
            record = one_line(noise())
        records = [separator.join([name, b"%d" % i]) for i, name in enumerate(names)]
        records[place := generator.randrange(5)] = record
        path = file(ending.join([separator.join([b"name", b"x"]), *records, b""]))
        table = read_table(path, "x", strict=False)
        assert (table.names, table.notes, table.values.shape) == (("x",), (), (5, 1)), records
        assert (np.delete(table.values, place) == np.delete(range(5), place)).all(), records


def test_an_audit_through_the_command(file):
    def mechanism(path):
        return json.loads(run(path, "--columns age --resolution 50").stdout)["location"][0]

    flooded = file(b"name,age\n" + quoted(b"a,100\n" * 60) + b",100\n", "flooded.csv")
    plain = file(b"name,age\na,0\n", "plain.csv")
    assert audit(mechanism, flooded, plain, lambda age: age == 100, 100) <= 1
    # The same audit tells apart files that are no neighbours.
    many = file(b"name,age\n" + b"a,100\n" * 60, "many.csv")
    assert audit(mechanism, many, file(b"name,age\n" + b"a,0\n" * 60), lambda x: x == 100, 60) > 1


@pytest.mark.parametrize(
    ("content", "keywords"),
    [
        (b"\xef\xbb\xbf\r\nx, y\r\n1.5, NA\r\n ,2", {}),
        (b";x;y\n0;1,5;\n1;NA;2\n", {}),
        (b"\tx\ty\n0\t1.5\tinf\n1\t1_0\t2\n", {}),
        (b"# x y\n  1.5\t?\nnan   2\n", {"columns": ["x", "y"]}),
        (b"x y\n1.5 ?\nnan 2\n", {"separator": " "}),
        (b"mass, kg;x;y\n1;1,5;\n1;;2\n", {"columns": ["x", "y"]}),
        (b"1.5,\n,2\n", {"names": ["x", "y"]}),
    ],
)
def test_the_layout_comes_from_the_header_or_the_options(file, content, keywords):
    table = read_table(file(content), strict=False, **keywords)
    assert table.names == ("x", "y")
    np.testing.assert_equal(table.values, [[1.5, np.nan], [np.nan, 2]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Ann,4321\nBob,35\n", "--names"),
        (b"Ages of March\nage\n4321\n", "--separator"),
        (b'"name,age\nAnn",4321\n', "one line"),
        ("age\n4321\n".encode("utf-16"), "UTF-8"),
        (b"age\n", "no data"),
        (b"", "empty"),
    ],
)
def test_a_first_line_that_gives_no_layout_is_refused_and_not_quoted(file, content, cause):
    result = run(file(content), "")
    assert result.exit_code == 2
    assert cause in result.stderr and "4321" not in result.stderr.partition("data.csv")[2]


def test_a_file_with_no_header_takes_its_layout_from_options(file):
    result = run(file(b"name\tage\nb\t3\nc\t3\n"), "--names n,a --separator tab --columns a")
    assert (json.loads(result.stdout)["rows"], json.loads(result.stdout)["columns"]) == (3, ["a"])
    with pytest.raises(sos.InputError, match="private files"):
        read_table(file(b"1\n"), names=["a"])


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(
    "row",
    [[None, None], ["# 12"], ["a", "=1+1"], ["a", datetime.date(2024, 1, 2)], [1] * 50, ["x", "y"]],
)
def test_one_row_of_a_workbook_changes_no_other(tmp_path, row, place):
    book, rows = openpyxl.Workbook(), [["a", 0], ["b", 1], ["c", 2]]
    rows[place] = row
    for values in [["name", "x"], *rows]:
        book.active.append(values)
    book.save(tmp_path / "data.xlsx")
    values = read_table(tmp_path / "data.xlsx", "x", strict=False).values
    assert len(values) == 3 and (np.delete(values, place) == np.delete(range(3), place)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.longdouble, np.uint64, bool])
def test_arbitrary_bytes_in_one_row_of_an_array_change_no_other(tmp_path, dtype):
    generator, array = random.Random(0), np.ones((3, 40), dtype)
    for place in [0, 1, 2] * 5:
        changed = array.copy()
        changed[place] = np.frombuffer(generator.randbytes(array[0].nbytes), dtype)
        np.save(tmp_path / "data.npy", changed)
        values = read_table(tmp_path / "data.npy", strict=False).values
        assert values.shape == (3, 40) and (np.delete(values, place, 0) == 1).all()
