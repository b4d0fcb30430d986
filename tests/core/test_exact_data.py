"""The data of a certificate are never rounded."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from flint import fmpq
from means_data import gaussian

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import estimators as e
from sosproof.cli import main
from sosproof.core.algebra.data import exact_table
from sosproof.formats.tables import read_table

STAMPS = [1700000000000000001, 1700000000000000050, 1700000000000000100]
LONG = {
    "whole": list(map(str, STAMPS)),
    "whole doubles": ["1700000000000000000", "1700000000000000256"],
    "past 2^53": ["9007199254740992", "9007199254740993"],
    "nanoseconds": ["1700000000.000000001", "1700000000.000000238"],
    "exponent": ["1.700000000000000001e18", "1.7e18"],
    "tenths": ["0.1", "0.1000000000000000055511151231257827"],
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line.split())


def exactly(cells):
    return [[fmpq(*Fraction(cell).as_integer_ratio())] for cell in cells]


@pytest.mark.parametrize("case", LONG)
def test_long_cells_are_read_exactly(tmp_path, case):
    cells, path = LONG[case], tmp_path / "t.csv"
    path.write_text("\n".join(["t", *cells]))
    for data in (read_table(path, exact=True).values, cells, list(map(Decimal, cells))):
        assert exact_table("X", data).tolist() == exactly(cells)


def test_long_whole_numbers_survive_every_container(tmp_path):
    frame = pd.DataFrame({"t": STAMPS, "x": 0.5})
    np.save(tmp_path / "t.npy", frame.to_records(index=False))
    for data in (
        STAMPS,
        np.array(STAMPS),
        frame,
        read_table(tmp_path / "t.npy", exact=True).values,
    ):
        assert exact_table("X", data)[:, :1].tolist() == exactly(STAMPS)


@pytest.mark.parametrize("cell", ["1e-400", "1e400", "1e-99999999999999999999", "nan", "x"])
def test_a_cell_out_of_range_is_refused(cell):
    with pytest.raises(sos.InputError, match="no number in the range"):
        exact_table("X", [cell])


@pytest.mark.parametrize("style", ["%.18e", "%.17g", "%.16e", "%s"])
def test_printed_doubles_are_the_doubles(run, style):
    X = np.vstack([gaussian(20, 2) * [1, 1e9], [0.1, 1 / 3]])
    np.savetxt("x.csv", X, style, ",", header="a,b")
    e.filtered_mean(X, certify=True).certificate.save("c.json")
    assert run("verify c.json --data x.csv").exit_code == 0


def test_a_certificate_about_rounded_data_is_not_valid_of_the_data(run):
    rounded = np.array(STAMPS, float)
    np.savetxt("t.csv", STAMPS, "%d", header="t")
    for found in (ac.certify_moments(rounded, 2), e.filtered_mean(rounded, certify=True)):
        found.certificate.save("c.json")
        assert sos.verify("c.json", data=rounded).subject["samples"] == 3
        assert run("verify c.json --data t.csv").exit_code == 1
        for data in (STAMPS, LONG["whole"], list(map(Decimal, STAMPS))):
            with pytest.raises(sos.InvalidCertificate, match="other data"):
                sos.verify("c.json", data=data)


@pytest.mark.parametrize(
    "command", ["anticoncentration --order 2 --data", "mean", "mean --method descent --buckets 3"]
)
def test_the_commands_certify_the_cells_as_written(run, command):
    np.savetxt("t.csv", STAMPS, "%d", header="t")
    assert run(f"{command} t.csv -o c.json").exit_code == 0
    assert run("verify c.json --data t.csv").exit_code == 0
    subject = sos.verify("c.json", data=STAMPS).subject
    if "descent" not in command:
        assert subject.get("lambda", subject.get("bound")) >= np.var([1, 50, 100])


def test_an_estimator_certifies_the_cells_as_given():
    frame = pd.DataFrame({"t": STAMPS, "x": [0.5, 1.5, 2.5]})
    certificate = e.FilteredMean(certify=True).fit(frame).certificate_
    assert sos.verify(certificate, data=frame).subject["lambda"] >= np.var([1, 50, 100])


def test_a_line_with_numbers_that_is_left_out_is_told(tmp_path):
    (tmp_path / "t.csv").write_text("name,x\na,1\nb,2\nTotal,3\n")
    table = read_table(tmp_path / "t.csv", "x", exact=True)
    assert table.values.tolist() == [[1], [2]]
    assert table.notes[-1] == "lines with numbers that are not data: 1 in all (4)"
