"""A relaxation's value is right in the user's units, or it is an error."""

import subprocess

import pytest

import sosproof as sos

x, y = sos.variables("x y")
LEAST = -3.513905039  # of x⁴ − 3x² + x


@pytest.mark.parametrize("centre", [0, 10**6])
@pytest.mark.parametrize("radius", [10, 1000, 10**5, 10**8])
def test_a_wide_or_a_far_box(centre, radius):
    u = x - centre
    f = u**4 - 3 * u**2 + u
    pE = sos.System(u**2 <= radius**2).relax(4).solve(f)
    assert pE(f) == pytest.approx(LEAST, abs=1e-3)


@pytest.fixture
def sdpa(program, tmp_path):
    def solve(relaxation, f):
        relaxation.write_sdpa(tmp_path / "a.dat-s", minimize=f)
        subprocess.run([program("sdpa"), "a.dat-s", "a.out"], cwd=tmp_path, capture_output=True)
        return tmp_path / "a.out"

    return solve


@pytest.mark.parametrize("size", [1, 10**6, 10**12])
def test_a_large_objective_in_sdpa(sdpa, size):
    relaxation, f = sos.System(x**2 + y**2 <= 1).relax(2), size * x
    solved = sdpa(relaxation, f)
    assert relaxation.pseudoexpectation(solved)(f) == pytest.approx(-size, rel=1e-3)
    assert sos.verify(relaxation.certificate(solved, f)).conclusion.holds_at({"x": -1})


def test_an_export_whose_variables_are_the_objectives_alone(sdpa):
    relaxation, f = sos.System([]).relax(4), x**4 - 4 * x
    pE = relaxation.pseudoexpectation(sdpa(relaxation, f), minimize=f)
    assert pE(f) == pytest.approx(-3, abs=1e-2)


def test_an_undecided_verdict_is_not_infeasibility(sdpa):
    relaxation = sos.System(x**2 + y**2 >= 1).relax(2)
    with pytest.raises(sos.SolverError) as caught:
        relaxation.pseudoexpectation(sdpa(relaxation, x * y))
    assert not isinstance(caught.value, sos.Infeasible)
    empty = sos.System(x**2 + y**2 <= -1).relax(2)
    with pytest.raises(sos.Infeasible):
        empty.solve()
