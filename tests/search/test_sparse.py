"""Sums of sparse squares, as written and expanded, and chains with dynamics."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy.optimize import least_squares, minimize

import sosproof as sos
from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.polynomial import sum_of_squares
from sosproof.exact.evident import written_squares
from sosproof.local.problem import NumericProblem
from sosproof.moments.cliques import merged_cliques
from sosproof.search.attempts import Attempt
from sosproof.search.options import Options
from sosproof.sos.program import AffinePolynomial
from sosproof.sos.scaling import IDENTITY

x, y, z = sos.variables("x y z")


def banded(v):
    """The residuals of Broyden's banded function, which have a common zero."""
    return [
        a * (2 + 5 * a**2)
        + 1
        - sum((1 + b) * b for b in [*v[max(0, i - 5) : i], *v[i + 1 : i + 2]])
        for i, a in enumerate(v)
    ]


def tridiagonal(v):
    ends = [0, *v, 0]
    return [(3 - 2 * b) * b - a - 2 * c + 1 for a, b, c in zip(ends, v, ends[2:], strict=False)]


def expanded(p):
    return Polynomial(p.terms)


def as_objects(n):
    return 3 + sum(r**2 / 2 for r in banded(list(sos.vector("v", n))))


def as_text(n):
    return "3" + "".join(f" + 0.5*({r})^2" for r in banded(list(sos.vector("v", n))))


def as_sympy(n):
    return 3 + sympy.Add(*(r**2 / 2 for r in banded(sympy.symbols(f"v:{n}"))))


@pytest.mark.parametrize("build", [as_objects, as_text, as_sympy])
def test_written_squares_give_the_exact_minimum(build):
    found = sos.minimize(build(70))
    assert found.lower_bound == 3 and found.upper_bound - 3 < 1e-9
    sos.verify(sos.Certificate.from_json(found.certificate.to_json()))


def test_written_squares_give_a_maximum():
    assert sos.maximize(1 - as_objects(70)).upper_bound == -2


@pytest.mark.slow
def test_claims_about_written_squares():
    f = as_objects(30)
    assert sos.prove(f >= 3) and sos.prove(2 * f > 5) and sos.prove(f"3 <= {as_text(30)}")
    assert sos.prove(f >= 3.001).status == "disproved"
    assert not sos.prove(f > 3, time_limit=1)
    assert not sos.prove(f >= 3, degree=4, time_limit=1)


@pytest.mark.slow
def test_the_rest_of_a_claim_gets_a_proof_of_its_own():
    f = sum(r**4 for r in banded(list(sos.vector("v", 9))))
    assert sos.prove(f + x**2 - x + 1 >= 0) and sos.prove(f + x >= 0, x >= 0)
    assert sos.prove(f + x**2 - 3 * x + 1 >= 0).status == "disproved"


@pytest.mark.parametrize(
    ("text", "count", "rest"),
    [
        ("2*(x - y)^2 + (x + 1)^4/3 + z", 2, "z"),
        ("-(-(x - y)^2 - 1) - (y + z)^2", 1, "1 - (y + z)^2"),
        ("((x - y)^2 + z)^2", 1, "0"),
        ("z*(x - y)^2 + (x - y)^3", 0, "z*(x - y)^2 + (x - y)^3"),
        ("(x^2 + 1)^2 - x^4 + (y + z)^2 - (y + z)^2", 0, "2*x^2 + 1"),
    ],
)
def test_what_counts_as_a_written_square(text, count, rest):
    p = pickle.loads(pickle.dumps(sos.polynomial(text)))
    found, left = written_squares(p)
    assert len(found) == count and left == sos.polynomial(rest)
    assert sum_of_squares(found) + left == p


def test_long_and_doubled_sums_stay_small():
    p = sum((x - k) * (x - k) + (r := y - k) * r for k in range(1, 3_000))
    assert len(written_squares(pickle.loads(pickle.dumps(p)))[0]) == 2_999
    p = (x - y) ** 2 + (y - z) ** 2
    for _ in range(100):
        p += p
    assert sos.prove(p >= 0)


def test_expanded_squares_lie_in_small_blocks():
    residuals = banded(list(sos.vector("v", 40)))
    target = AffinePolynomial.less_bound(expanded(sum(r**2 for r in residuals)))
    first = next(Attempt(target, [], 6, Options(None)).forms())
    blocks = first.reduced().program.constraints[0].module.blocks
    bases = [{m for p in block.basis for m in p.terms} for block in blocks]
    assert max(map(len, bases)) < 20
    assert all(any(r.terms.keys() <= basis for basis in bases) for r in residuals)


def test_claims_about_expanded_squares():
    f = expanded(sum(r**2 for r in banded(list(sos.vector("v", 14)))))
    assert sos.prove(f >= -0.01)
    assert sos.prove(f >= 0.01).status == "disproved"


@pytest.mark.parametrize("form", [expanded, Polynomial.of])
def test_a_chain_with_a_positive_minimum(form):
    def residuals(v):
        return [*tridiagonal(v), *((a - 1) / 3 for a in v)]

    found = sos.minimize(form(sum(r**2 for r in residuals(list(sos.vector("v", 70))))))
    expected = 2 * least_squares(residuals, np.full(70, 0.7)).cost
    assert found.lower_bound <= expected
    assert float(found.lower_bound) == pytest.approx(expected, rel=1e-4)


def test_cliques_merge_only_if_they_overlap_much():
    cliques = [frozenset(range(10)), frozenset(range(1, 11)), frozenset(range(10, 15))]
    assert merged_cliques(cliques, lambda n: n**3) == (frozenset(range(11)), cliques[2])


def test_newton_on_a_band_finds_a_constrained_minimum():
    v = sos.vector("v", 80)
    steps = [v[i + 1] - v[i] <= Fraction(1, 79) for i in range(79)]
    problem = NumericProblem((v[79] - 3) ** 2, [v[0] ** 3 + v[0] == 2, *steps], IDENTITY)
    assert problem.functions.band
    end = problem.named(problem.descend(np.zeros((80, 1)))[:, 0])
    assert [end[f"v[{i}]"] for i in range(80)] == pytest.approx(np.linspace(1, 2, 80), abs=1e-6)


@pytest.mark.slow
def test_control_with_states_that_only_the_cost_bounds(caplog):
    caplog.set_level("INFO", "sosproof")

    def step(x, y, u):
        return x + y / 5, y + (u - x + (1 - x**2) * y) / 5

    def cost(controls):
        state, total = (2, 0), 0
        for u in controls:
            state = step(*state, u)
            total += state[0] ** 2 + state[1] ** 2 + u**2
        return total

    xs, ys, us = (sos.vector(name, 12) for name in "xyu")
    given, state = [us**2 <= 1], (2, 0)
    for a, b, u in zip(xs, ys, us, strict=True):
        given += [new == old for new, old in zip((a, b), step(*state, u), strict=True)]
        state = a, b
    found = sos.minimize(xs @ xs + ys @ ys + us @ us, given)
    expected = minimize(cost, np.zeros(12), bounds=[(-1, 1)] * 12, tol=1e-12).fun
    assert expected * (1 - 1e-4) < found.lower_bound <= expected
    assert "sublevel" in caplog.text
    sos.verify(sos.Certificate.from_json(found.certificate.to_json()))
