"""One suite for every way to solve a relaxation."""

import subprocess
from math import cos, pi, sqrt

import numpy as np
import pytest

import sosproof as sos
from sosproof.sdp import SOLVERS

EXPORTS = ["cvxpy", "picos", "sdpa"]
ROUTES = [*SOLVERS, *EXPORTS]

SDPA_PARAMETERS = "100\n1e-7\n1e2\n2\n-1e20\n1e20\n0.1\n0.2\n0.9\n1e-7\n" + "%+.16e\n" * 4

CYCLE = " + ".join(f"x{i}*x{(i + 1) % 5}" for i in range(5))
PROBLEMS = {
    "disc": ("x + y + 7", ["x^2 + y^2 <= 1"], 2, 7 - sqrt(2)),
    # Its blocks have side 6, where the orders of triangles differ.
    "five-cycle": (CYCLE, [f"x{i}^2 = 1" for i in range(5)], 2, 5 * cos(4 * pi / 5)),
    "sphere": ("x^4 + y^4 + z^4", ["x^2 + y^2 + z^2 = 1"], 4, 1 / 3),
    "eigenvalue": ("t", ["[[t - 2, 1, 0], [1, t - 2, 1], [0, 1, t - 2]] >> 0"], 1, 2 + sqrt(2)),
    "odd degree": ("x*y - 3", ["-1 <= x <= 1", "-1 <= y <= 1"], 3, -4),
    "far box": ("x/1000 - 1000*y", ["1000 <= x <= 2000", "0.001 <= y <= 0.003"], 2, -2),
    "knapsack": ("-a - 2*b", ["a^2 = a", "b^2 = b", "c^2 = c", "a + b + c = 1"], 2, -2),
}


@pytest.fixture
def export(tmp_path, program):
    """Solves an export, and returns what to bring back and the value that the solver saw."""

    def solve(route, relaxation, **goal):
        if route == "cvxpy":
            problem = relaxation.to_cvxpy(**goal)
            return problem, problem.solve(solver="CLARABEL")
        if route == "picos":
            problem = relaxation.to_picos(**goal)
            problem.solve(solver="cvxopt", primals=None, duals=None)
            return problem, problem.value
        relaxation.write_sdpa(tmp_path / "p.dat-s", **goal)
        (tmp_path / "param").write_text(SDPA_PARAMETERS)
        arguments = [
            program("sdpa"),
            "-ds",
            "p.dat-s",
            "-o",
            "p.out",
            "-p",
            "param",
            "-numThreads",
            "1",
        ]
        subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)
        lines = (tmp_path / "p.out").read_text().splitlines()
        return tmp_path / "p.out", next(
            float(line.split("=")[1]) for line in lines if "objValPrimal" in line
        )

    return solve


@pytest.fixture(params=ROUTES)
def solve(request, export):
    def pseudoexpectation(relaxation, minimize=None):
        if request.param in SOLVERS:
            return relaxation.solve(minimize, solver=request.param)
        return relaxation.pseudoexpectation(export(request.param, relaxation, minimize=minimize)[0])

    return pseudoexpectation


@pytest.mark.parametrize("name", PROBLEMS)
def test_pseudoexpectation_attains_the_value(solve, name):
    objective, given, degree, value = PROBLEMS[name]
    system = sos.System(given)
    pE = solve(system.relax(degree), objective)
    assert pE(1) == pytest.approx(1)
    assert pE(objective) == pytest.approx(value, abs=1e-4)
    for relation in system:
        spectrum = np.linalg.eigvalsh(pE(relation.rows))
        assert spectrum[0] > -1e-4
        assert relation.sign != "=" or spectrum[-1] < 1e-4


@pytest.mark.parametrize("route", EXPORTS)
@pytest.mark.parametrize("name", PROBLEMS)
def test_exported_bound_comes_back_as_a_certificate(export, route, name):
    objective, given, degree, value = PROBLEMS[name]
    relaxation = sos.System(given).relax(degree)
    solved, seen = export(route, relaxation, minimize=objective)
    assert seen == pytest.approx(value, abs=1e-5)
    theorem = sos.verify(relaxation.certificate(solved, minimize=objective), given=given)
    bound = sos.polynomial(objective) - theorem.conclusion.polynomial
    assert bound.degree == 0
    assert value - 1e-3 < float(bound.constant) <= value
    assert theorem.degree <= degree


@pytest.mark.parametrize("route", EXPORTS)
@pytest.mark.parametrize(
    ("claim", "twin", "given", "degree"),
    [
        ("x^2 < 1.1", "x^2 < 0.9", ["-1 <= x <= 1"], 3),
        ("x^4 + y^4 >= x^3*y + x*y^3", "x^4 + y^4 >= 1.1*x^3*y + x*y^3", [], 4),
        ("x + y >= 1.9", "x + y >= 2.1", ["[[x, 1], [1, y]] >> 0"], 1),
    ],
)
def test_exported_claim_comes_back_as_a_certificate(export, route, claim, twin, given, degree):
    relaxation = sos.System(given).relax(degree)
    solved, _ = export(route, relaxation, prove=claim)
    assert sos.verify(relaxation.certificate(solved, prove=claim), claim, given).degree <= degree
    solved, margin = export(route, relaxation, prove=twin)
    assert margin < 0
    with pytest.raises(sos.SolverError, match="no exact proof"):
        relaxation.certificate(solved, prove=twin)


def test_frobenius_mixes_all_solutions(solve):
    w = sos.vector("w", 4)
    pE = solve(sos.System(w * w == w, w.sum() == 1, w[3] == 0).relax(4), sos.frobenius(w))
    assert pE(w) == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0], abs=1e-3)
    assert pE.var(w[0]) == pytest.approx(2 / 9, abs=1e-3)
    assert pE.cov(w)[0, 1] == pytest.approx(-1 / 9, abs=1e-3)
    assert pE.condition(w[0])(w) == pytest.approx([1, 0, 0, 0], abs=1e-3)
    assert pE.condition(1 - w[0])(w) == pytest.approx([0, 1 / 2, 1 / 2, 0], abs=1e-3)


def test_no_objective(solve):
    pE = solve(sos.System("x^2 + y^2 <= 1", "x >= 0.9").relax(2))
    assert 0.9 - 1e-6 <= pE("x") <= 1 + 1e-6
    with pytest.raises(sos.InputError, match=r"x\^3"):
        pE("x^3")


def test_infeasible_and_unbounded(solve):
    with pytest.raises(sos.Infeasible):
        solve(sos.System("x^2 + y^2 <= 1", "x + y >= 2").relax(2), "x")
    with pytest.raises(sos.SolverError, match="unbounded"):
        solve(sos.System("x^2 <= 1", "y^2 >= 1").relax(2), "x - y^2")


def test_equations_are_used_only_up_to_the_degree():
    x = sos.vector("x", 5)
    knapsack = sos.System(x * x == x, x.sum() == 2.5)
    assert knapsack.relax(4).solve()(x.sum() ** 4) == pytest.approx(2.5**4)
    with pytest.raises(sos.Infeasible):
        knapsack.relax(6).solve()


def test_what_cannot_come_back(export, tmp_path):
    relaxation = sos.System("x^2 + y^2 <= 1").relax(2)
    other, _ = export("cvxpy", sos.System("x^2 <= 1").relax(2), minimize="x")
    larger, _ = export("cvxpy", sos.System("x^2 + y^2 <= 1").relax(4), minimize="x")
    (tmp_path / "cut.out").write_text("phase.value = pdOPT\nxVec = \n{+1.0e+00,")
    for solved, cause in [
        (relaxation.to_cvxpy("x"), "solve it first"),
        (other, "not of this relaxation"),
        (larger, "not of this relaxation"),
        (tmp_path / "cut.out", "cut short"),
        (42, "expected a solved"),
    ]:
        with pytest.raises(sos.InputError, match=cause):
            relaxation.pseudoexpectation(solved)
    with pytest.raises(sos.InputError, match="no solver 'mosek'"):
        relaxation.solve(solver="mosek")
