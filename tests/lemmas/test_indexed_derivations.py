"""Derivations by hand with indexed sums, the families, and theorems applied to Ẽ."""

from fractions import Fraction

import numpy as np
import pytest
from unrolled import unrolls

import sosproof as sos
from sosproof import constraints, lemmas
from sosproof.lemmas import Proof, WrongStep, assume, square

i, j, N = sos.index("i", "N"), sos.index("j", "N"), sos.size("N")
w, u, x, y = sos.indexed("w u x y", "N")
(X,), (v, mu) = sos.indexed("X", "N", "d"), sos.indexed("v mu", "d")
s, t = sos.variables("s t")


def reread(theorem):
    assert unrolls(theorem)
    return sos.verify(sos.Certificate.from_json(theorem.certificate.to_json()))


def test_sums_and_sizes():
    each = square(x[i] - x.mean())
    assert sos.mean(each, i).conclusion == (x.mean() ** 2 <= (x * x).mean())
    assert (sos.sum(each, i) * N).conclusion == (x.sum() ** 2 <= N * (x @ x))
    assert (sos.sum(each, i, j) / N**2).conclusion == sos.mean(each, i).conclusion
    assert sos.sum(assume(x > 0), i).conclusion == (x.sum() > 0)
    assert sos.sum(sos.sum(each, i), i).conclusion == (x.sum() ** 2 <= N * (x @ x))
    with pytest.raises(WrongStep):
        assume(x > 0) * (N - 2)


def test_a_wrong_step_leaves_sums():
    with pytest.raises(WrongStep, match=r"residual: -sum\[i in N\]\(x\[i\]\*y\[i\]\)"):
        Proof().have(x @ x + y @ y >= 3 * (x @ y), by=square(x - y))


def test_a_known_fact_takes_the_index_that_is_asked_for():
    proof = Proof([x >= 0, w * w == w])
    product = proof.have(x[i] >= 0) * proof.have(2 * x[j] >= 0)
    assert product.conclusion == (2 * x[i] * x[j] >= 0) != (2 * x[i] ** 2 >= 0)
    assert proof.have("w[j] <= 1").conclusion == (w <= 1)
    assert proof.have(sos.mean(w[i] * x[i] * y[i] ** 2, i) + 1 / N > 0, by=[]).putinar is True
    with pytest.raises(WrongStep):
        proof.have(w @ y >= 0, by=[])


def test_equations_apply_inside_sums():
    (A,) = sos.indexed("A", "N", "N")
    proof = Proof([A == A.T, w * w == w, w @ x == 0])
    assert proof.have(x @ A @ y == y @ A @ x, by=[])
    assert proof.have((w * w * w) @ x * (y @ y) == 0, by=[])
    with pytest.raises(WrongStep):
        proof.have((w * y) @ x == 0, by=[])


def test_instances():
    above = sos.mean(assume(t >= x[i]), i)
    every = above.instantiate(t=x[i])
    assert every.hypotheses == {x[i] >= x[j]} and every.conclusion == (x[i] >= x.mean())
    schwarz = lemmas.cauchy_schwarz(x, y)
    wanted = (w @ X @ v) ** 2 <= (w @ w) * sos.norm(X @ v) ** 2
    assert schwarz.instantiate(x=w, y=X @ v).conclusion == wanted
    assert schwarz.instantiate({x[i]: w[i]}, y=X[j] @ v).conclusion == wanted
    assert schwarz.instantiate(y=1).conclusion == (x.sum() ** 2 <= N * (x @ x))
    assert square(x[i] - y[j]).instantiate({j: i}).conclusion == ((x - y) ** 2 >= 0)
    assert square(x[i] - t).instantiate(t=y[i]).conclusion == ((x - y) ** 2 >= 0)
    for values, cause in [({"x": v}, "has the shape"), ({"N": 1}, "`at`"), ({"z": 1}, "no z")]:
        with pytest.raises(sos.InputError, match=cause):
            schwarz.instantiate(values)


@pytest.mark.parametrize("q", [2, 4, 6])
def test_the_library_holds_for_every_size(q):
    a = X[i] @ v
    theorem = Proof(w * w == w).apply(lemmas.holder(w[i], a, q))
    assert reread(theorem).conclusion == (
        sos.sum(w[i] * a, i) ** q <= w.sum() ** (q - 1) * sos.sum(w[i] * a**q, i)
    )
    assert lemmas.triangle(X[i], -mu).conclusion == (
        sos.norm(X[i] - mu) ** 2 <= 2 * sos.norm(X[i]) ** 2 + 2 * (mu @ mu)
    )


def test_by_hand_sums_over_the_indices_that_the_claim_lacks():
    claim = x.sum() ** 2 <= N * (x @ x)
    assert lemmas.by_hand(claim, [(0.5, x[i] - x[j])]).conclusion == claim
    assert lemmas.by_hand(w.sum() >= 0, [w[i]], {w[i] ** 2 == w[i]: -1}).hypotheses == {w * w == w}
    with pytest.raises(WrongStep):
        lemmas.by_hand(claim, [x[i] - x[j]])


def test_the_names_of_steps_are_saved():
    proof = Proof(t >= 1)
    proof.have(t**2 >= 1, name="squared <b>")
    theorem = proof.chain(t**2 + s**2).ge(1, name="last").qed()
    assert "[last]" in str(reread(theorem).certificate)
    assert "squared &lt;b&gt;" in sos.to_html(proof.have(t**2 >= 1))


DATA = np.array([[1, 2], [0, -1], [3, 1]])
LABELS = [1, 0, 2]
FAMILIES = {
    "booleanity": lambda w, l, X, y: constraints.booleanity(w),
    "cardinality": lambda w, l, X, y: constraints.cardinality(w, 2),
    "scaling": lambda w, l, X, y: constraints.scaling(l, 3),
    "noise": lambda w, l, X, y: constraints.noise(w, l, X, y, 2, g=3),
    "l2": constraints.l2_minimization,
    "squared": lambda w, l, X, y: constraints.l2_minimization(w, l, X, y, squared=True),
    "mean": lambda w, l, X, y: constraints.mean(w, l, X),
    "covariance": lambda w, l, X, y: constraints.covariance(w, l, X, 2, g=3),
    "spectral": lambda w, l, X, y: constraints.moments(w, X, tolerance=0.5),
    "frobenius": lambda w, l, X, y: constraints.moments(
        w, X, [1, 2, 3, 4], tolerance=1, norm="frobenius"
    ),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_unrolls_to_the_one_that_takes_data(name):
    general = FAMILIES[name](*sos.indexed("w l X y"))
    values = {"X": DATA, "y": LABELS, "w": sos.vector("w", 3), "l": sos.vector("l", 2)}
    unrolled = general.at({key: values[key] for key in general.variables})
    fixed = FAMILIES[name](values["w"], values["l"], DATA, LABELS)
    assert set(unrolled) == set(fixed) and list(unrolled.constraints) == list(fixed.constraints)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: constraints.mean(w, mu, DATA), "X must be an indexed symbol"),
        (lambda: constraints.moments(w, X, 4, tolerance=1), "only order 2"),
        (lambda: constraints.booleanity(X), "must be a vector"),
        (lambda: constraints.booleanity(w).at(w=[0, 2]), "booleanity is false"),
        (lambda: constraints.mean(w, mu, X).at(X=DATA, N=4), "needs N = 4"),
        (lambda: constraints.booleanity(w).at(), "give the size N"),
    ],
)
def test_bad_declarations(call, cause):
    with pytest.raises(sos.InputError, match=cause):
        call()


def test_a_theorem_binds_a_pseudoexpectation_or_says_why_not():
    system = sos.System("w[i]^2 = w[i]", "sum[i in N](w[i]) = 2")
    theorem = Proof(system).have(w[i] * w[j] <= 1).at(N=4)
    dense = system.at(N=4).relax(4).solve()
    assert dense.apply(theorem) == pytest.approx(1 - dense("w[0]*w[1]"))
    cases = {
        "above 1": (
            sos.Pseudoexpectation.from_distribution([{"w": [1, 1, 0, 0]}], degree=1),
            theorem,
        ),
        "outside its basis": (
            sos.System(w * w == w).at(N=4).relax(4, cliques=[["w[0]"], ["w[1]"]]).solve(),
            theorem,
        ),
        "does not satisfy": (
            sos.Pseudoexpectation.from_distribution([{"w": [2, 0, 0, 0]}]),
            theorem,
        ),
        "needs fixed sizes": (dense, square(w)),
        "not Putinar": (dense, sos.prove("s^4*t^2 + s^2*t^4 + 1 >= 3*s^2*t^2")),
        "parameters": (dense, lemmas.cancellation(t, "C")),
    }
    for cause, (pE, other) in cases.items():
        with pytest.raises(sos.InputError, match=cause):
            pE.apply(other)
    point = sos.Pseudoexpectation.from_distribution([{"t": 2}, {"t": 3}])
    assert point.apply(sos.prove(t**2 >= 1, t >= 1)) == Fraction(11, 2)
