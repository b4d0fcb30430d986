import random
from math import prod

import pytest
import z3
from flint import fmpq, fmpq_poly, fmpz, fmpz_poly
from hypothesis import given, settings
from hypothesis import strategies as st

import sosproof as sos
from sosproof.core.algebra import CONTRADICTION, compare
from sosproof.core.algebra.univariate import X, dense, sparse
from sosproof.core.kernel import Assume
from sosproof.exact.univariate import decide

UNIT = ["x >= -1", "x <= 1"]
TINY = fmpq(1, 10**12)


def outcome(claim, hypotheses=(), **options):
    """A theorem that went through a file, a checked counterexample, or None."""
    claim = sparse(claim, "x") >= 0 if isinstance(claim, fmpq_poly) else sos.relation(claim)
    hypotheses = list(map(sos.relation, hypotheses))
    found = decide(claim, list(map(Assume, hypotheses)), **options)
    if isinstance(found, dict):
        assert all(g.holds_at(found) for g in hypotheses) and not claim.holds_at(found)
    elif found is not None:
        text = sos.Certificate({"claim": found}).to_json()
        return sos.verify(sos.Certificate.from_json(text), claim=claim, given=hypotheses)
    return found


def chebyshev(n):
    return fmpq_poly(fmpz_poly.chebyshev_t(n))


def noise(n, seed):
    draw = random.Random(seed)
    return fmpq_poly([draw.randint(-99, 99) for _ in range(n)] + [1])


TIGHT = {
    "irrational double roots": (chebyshev(200) + 1, []),
    "odd, on an interval": (chebyshev(201) + 1, UNIT),
    "roots at both ends": ((1 - X**2) * (noise(30, 1) ** 2 + 1), UNIT),
    "a triple root at an end": ((X - 2) ** 3 * (noise(20, 2) ** 2 + 1), ["x >= 2"]),
    "the left half-line": (-X * (X**2 - 3) ** 4 * (X**2 + X + 1), ["3x <= 0"]),
    "a quadratic hypothesis": ((1 + X) * (noise(9, 3) ** 2 + 1), ["x^2 <= 1"]),
    "far from the origin": ((X - 1000) ** 41 + 1, ["x >= 999", "x <= 1001"]),
}


@pytest.mark.parametrize("name", TIGHT)
def test_a_tight_claim_is_proved_and_its_twin_disproved(name):
    f, hypotheses = TIGHT[name]
    theorem = outcome(f, hypotheses)
    assert theorem.putinar and theorem.degree <= f.degree() + 1
    assert isinstance(outcome(f - TINY, hypotheses), dict)


POSITIVE = {
    "random, degree 200": (noise(100, 4) ** 2 + noise(100, 5) ** 2, []),
    "Wilkinson": (prod(X - k for k in range(1, 31)) ** 2 + 1, []),
    "nearly double roots": ((X**2 - 2) ** 2 * (noise(20, 6) ** 2 + 1) + TINY**4, []),
    "roots closer than floats can tell": (noise(20, 9) ** 2 + TINY**70, []),
    "a repeated complex root": ((X**2 - X + 1) ** 30, []),
    "the exponential's series": (fmpq_poly([fmpq(1, fmpz.fac_ui(k)) for k in range(81)]), []),
    "Chebyshev, lifted": (chebyshev(101) + 1 + TINY, UNIT),
    "even, on an interval": (chebyshev(60) * -1 + 2, ["(x + 1)*(1 - x) >= 0"]),
    "roots past the range of floats": ((X**30 - X + 1)(X / fmpz(10) ** 400), []),
    "a root at 0, outside": (X * (noise(15, 7) ** 2 + 1), ["x >= 1/3"]),
}


@pytest.mark.parametrize("name", POSITIVE)
def test_a_strict_claim_has_a_proof_of_its_own_degree(name):
    f, hypotheses = POSITIVE[name]
    theorem = outcome(sparse(f, "x") > 0, hypotheses)
    assert theorem.putinar and theorem.degree == f.degree()


@pytest.mark.parametrize(
    ("claim", "hypotheses"),
    [
        ("x >= 0", ["x^3 >= 0"]),
        ("x^3 <= 2x", ["x^2 <= 2", "x >= 0"]),
        ("x^3 + x > 0", ["x > 0"]),
        ("x^4 = 4", ["x^2 = 2"]),
        ("x >= 1", ["x^2 >= 1", "x >= -1/2"]),
        ("x^2 < 2", ["x^4 < 4"]),
        ("x = 0", ["x^2 <= 0"]),
        (CONTRADICTION, ["x > 1", "x <= 1"]),
    ],
)
def test_other_sets_take_cases(claim, hypotheses):
    assert not outcome(claim, hypotheses).putinar
    assert outcome(claim, hypotheses, cases=False) is None
    assert outcome(claim, hypotheses, degree=20) is None


def test_prove_takes_this_path():
    f = noise(60, 8) ** 2 * (X**2 - 2) ** 2 + chebyshev(30) ** 2 * (X**2 - 2) ** 4
    assert sos.prove(sparse(f, "x") >= 0).theorem.degree == 124
    assert sos.prove(sparse(f, "x") >= TINY).status == "disproved"


def test_only_the_needed_hypotheses_are_assumed():
    assert not outcome("x^2 - x + 1 >= 0", UNIT).hypotheses
    assert outcome("x^3 + 2 >= 0", [*UNIT, "y >= x"]).hypotheses == {sos.relation("x >= -1")}


def test_where_it_does_not_apply():
    assert outcome("x*y >= 0") is None
    assert outcome("x >= 0", ["x >= y^2"]) is None
    assert outcome("(x^2 - 2)^2 > 0") is None  # false, but only at irrational points
    assert outcome("x^2 <= 2", UNIT, degree=2) is None
    assert outcome("x^2 <= 2", UNIT, degree=3).degree == 3


FACTORS = [X, X - 1, X + 1, 2 * X - 1, X**2 - 2, X**2 + X + 1, X**3 - X - 1, X**0 * -1]
polynomials = st.one_of(
    st.lists(st.sampled_from(FACTORS), max_size=4).map(lambda parts: prod(parts, start=X**0)),
    st.lists(st.integers(-4, 4), max_size=6).map(fmpq_poly),
)
relations = st.builds(
    lambda f, symbol: compare(sparse(f, "x"), symbol, sos.polynomial(0)),
    polynomials,
    st.sampled_from([">=", ">=", "<=", ">", "="]),
)


def formula(relation):
    value = z3.RealVal(0)
    for c in reversed(dense(relation.polynomial).coeffs()):
        value = value * z3.Real("x") + z3.RealVal(str(c))
    return {">=": value >= 0, ">": value > 0, "=": value == 0}[relation.sign]


@settings(max_examples=300)
@given(relations, st.lists(relations, max_size=3))
def test_it_proves_exactly_what_z3_finds_true(claim, hypotheses):
    solver = z3.SolverFor("QF_NRA")
    solver.add(z3.Not(formula(claim)), *map(formula, hypotheses))
    assert isinstance(outcome(claim, hypotheses), sos.Theorem) == (solver.check() == z3.unsat)
