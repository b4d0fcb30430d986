"""`prove` on statements with indexed sums."""

from fractions import Fraction

import numpy as np
import pytest
from indexed_statements import CLASSICAL, HELD_OUT
from unrolled import unrolls

import sosproof as sos

i, j, k = sos.index("i", "N"), sos.index("j", "N"), sos.index("k", "d")
N = sos.size("N")
w, x, y = sos.indexed("w x y", "N")
(X,), (v,), (A,) = sos.indexed("X", "N", "d"), sos.indexed("v", "d"), sos.indexed("A", "d", "d")
c, t = sos.variables("c t")
SLOW = {"Hölder", "Goodman", "Kantorovich"}


def read_back(result):
    return sos.Certificate.from_json((result.certificate or result.evidence).to_json())


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.slow] if n in SLOW else []) for n in CLASSICAL | HELD_OUT],
)
def test_a_statement_is_proved_and_its_twin_disproved(name):
    claim, given, twin = (CLASSICAL | HELD_OUT)[name]
    result = sos.prove(claim, given or ())
    assert not result.vacuous and unrolls(sos.verify(read_back(result), claim, given or ()))
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(result.certificate, twin, given or ())
    assert sos.verify(read_back(sos.prove(twin, given or ()))).kind == "counterexample"


S = (A + A.T) / 2


@pytest.mark.parametrize(
    ("claim", "twin", "given"),
    [
        (N >= 1, N >= 2, []),
        (x[i] <= 1, x[i] <= 0.99, [x >= 0, x.sum() == 1]),
        (x @ x <= 1, x @ x < 1, [x >= 0, x.sum() == 1]),
        (x.sum() > 0, x.sum() > 1, [x > 0]),
        (x @ x + 1 > 0, x @ x > 0, []),
        (w @ w == w.sum(), w @ w == N, [w * w == w]),
        (x.sum() == 0, x.sum() == 1, [x >= 0, x <= 0]),
        (x @ y >= 0, x @ y > 0, [x[i] * y[j] >= 0]),
        (A.trace() >= sos.size("d"), A.trace() > sos.size("d"), [A >= 1]),
        (sos.psd(X.T @ X), sos.psd(-X.T @ X), []),
        (x[i] == x[j], x[i] == t + 1, [x == t]),
        (x.mean() <= c, x.mean() <= c / 2, [x.mean() ** 2 <= c * x.mean(), c > 0]),
        (x.sum() >= 0, x.sum() >= 1, [x.sum() ** 3 >= 0]),
        (A.trace() >= 0, A.trace() > 0, [S >> 0]),
        (v @ A @ v <= c * (v @ v), 2 * v @ A @ v <= c * (v @ v), [S << c * sos.eye("d")]),
        (X.T @ X >> 0, X.T @ X >> sos.eye("d"), []),
        (x.sum() ** 2 <= 3 * (x @ x), x.sum() ** 2 <= 2 * (x @ x), [N == 3]),
        (t**2 <= y.mean(), t <= y.mean(), [sos.psd([[1, t], [t, y.mean()]])]),
    ],
)  # fmt: skip
def test_each_kind_of_claim(claim, twin, given):
    assert unrolls(sos.verify(read_back(sos.prove(claim, given)), claim, given))
    assert sos.prove(twin, given).status == "disproved"


def test_a_counterexample_has_its_sizes_and_all_its_entries():
    found = sos.prove(x.sum() ** 2 <= 5 * (x @ x)).counterexample
    entries = [found[f"x[{n}]"] for n in range(int(found["N"]))]
    assert found["N"] >= 6 and sum(entries) ** 2 > 5 * sum(e * e for e in entries)
    assert sos.prove(x[i] * x[j] >= 0).counterexample["N"] == 2


def test_a_counterexample_may_be_irrational():
    result = sos.prove(x.sum() < 0, [x * x == 2])
    assert result.counterexample["x[0]"] == pytest.approx(2**0.5)


def test_contradictory_hypotheses_are_flagged():
    assert sos.refute([x > 0, x.sum() == 0]) and sos.refute([x @ x <= -1])
    assert sos.prove(y.sum() >= 7, [x >= 1, x.mean() <= 0]).vacuous
    assert sos.refute([w * w == w, w.mean() == Fraction(1, 3)]).counterexample["N"] == 3


def test_parameters_count_toward_no_degree():
    a = X[i] @ v
    claim = sos.mean(w[i] * a, i) ** 2 <= w.mean() * sos.mean(w[i] * a**2, i)
    theorem = sos.prove(claim, w * w == w, degree=6, parameters=[X]).theorem
    assert (theorem.degree, theorem.putinar, theorem.parameters) == (6, True, {"X"})
    assert sos.prove(claim, w * w == w, degree=6, time_limit=1).status == "unknown"
    assert theorem.at(X=np.eye(3, 2)).flatten().degree == 6
    plain = sos.prove("c^2*t^2 + 1 >= 2*c*t", degree=2, parameters="c")
    assert plain.theorem.degree == 2 and sos.verify(read_back(plain)).parameters == {"c"}
    assert sos.prove("c*t^2 >= 0", parameters="c > 0") and not sos.prove("c*t^2 >= 0")


def test_cases_and_batches(tmp_path):
    assert sos.prove(x.sum() * (x @ x) * x.sum() ** 3 >= 0, cases=x.sum())
    claims = [x @ x >= 0, x.sum() >= 0]
    for _ in range(2):  # the second run reads the folder
        answers = sos.Batch(claims, folder=tmp_path).run(n_jobs=1)
        assert [a.status for a in answers.values()] == ["proved", "disproved"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sos.minimize(x @ x), "needs fixed sizes"),
        (lambda: sos.System(x >= 0).relax(2), "needs fixed sizes"),
        (lambda: sos.find(x @ x >= c, unknowns=[c]), "needs fixed sizes"),
        (lambda: sos.to_smtlib(x @ x >= 0), "needs fixed sizes"),
        (lambda: sos.to_coq(sos.load("snapping")), "needs fixed sizes"),
        (lambda: sos.to_sympy(x @ x), "needs fixed sizes"),
        (lambda: sos.prove(x[i] >= 0, cases=x[i]), "free index"),
        (lambda: sos.prove(x @ x >= 0, cliques=[["x"]]), "no indices"),
        (lambda: sos.prove(x @ x >= 0, parameters=[X]), "not in the statement"),
    ],
)
def test_what_is_refused(call, cause):
    with pytest.raises(sos.InputError, match=cause):
        call()
