import pickle
import subprocess
import sys
from dataclasses import replace

import by_hand
import pytest
from by_hand import FALSE, ONE, identity, psi, squares, theorem, w, x, y, z
from flint import fmpq

import sosproof as sos
from sosproof.core.algebra import rational
from sosproof.core.kernel import (
    Assume,
    Cases,
    Counterexample,
    ExactPseudoexpectation,
    Gram,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    derive,
)

MATRIX = sos.relation("[[x, 1], [1, y]] >> 0")


@pytest.mark.parametrize(
    ("proof", "hypotheses", "conclusion", "degree", "putinar"),
    [
        (by_hand.boolean_is_nonnegative, [w * w == w], w >= 0, 2, True),
        (by_hand.with_a_multiplier, [(1 + x**2) * y >= 0], y >= 0, 3, False),
        (by_hand.strict_product, [x > 0, y > 0], x * y > 0, 2, False),
        (by_hand.equation_from_both_sides, [x >= y, x <= y], x == y, 1, True),
        (by_hand.matrix_refutation, [MATRIX, x + y <= 1], FALSE, 1, True),
        (by_hand.gram_form, [], 5 * x**2 / 4 + 2 * y**2 >= 0, 2, True),
        (
            by_hand.instance_with_a_discharge,
            [w * w == w, x >= 1],
            w * (x + y) ** 2 + x >= 1,
            4,
            True,
        ),
        (by_hand.by_cases, [y >= x, y >= -x], y >= 0, 1, False),
        (by_hand.from_a_contradiction, [MATRIX, x + y <= 1], z > 7, 3, True),
    ],
)
def test_each_rule(proof, hypotheses, conclusion, degree, putinar):
    saved = sos.Certificate.from_json(sos.Certificate({"claim": proof()}).to_json())
    for found in (
        theorem(proof()),
        sos.verify(saved),
        pickle.loads(pickle.dumps(theorem(proof()))),
    ):
        assert found.hypotheses == set(hypotheses)
        assert found.conclusion == conclusion
        assert (found.degree, found.putinar) == (degree, putinar)


def gram(scale=1, factor=(), remainder=()):
    entries = tuple((i, j, fmpq(value)) for i, j, value in remainder)
    return Product(Gram((x, y), fmpq(scale), factor, entries))


NONNEGATIVE, POSITIVE = Assume(x >= 0), Assume(x > 0)
RIGHT, LEFT = (branch for _, branch in by_hand.by_cases().branches)

FORGERIES = {
    "a wrong coefficient": (identity(x**2 >= 3 * x * y - y**2, squares(x - y)), "residual -x\\*y"),
    "a negative weight": (identity(-(x**2) >= 0, squares((-1, x))), "negative weight"),
    "a negative Gram scale": (identity(-(x**2) >= 0, gram(-1, ((1,),))), "negative scale"),
    "a remainder that is not dominant": (
        identity(x**2 + 4 * x * y + y**2 >= 0, gram(remainder=[(0, 0, 1), (1, 1, 1), (0, 1, 2)])),
        "not diagonally dominant",
    ),
    "a remainder that hides a negative": (
        identity(x**2 + 2 * x * y >= 0, gram(remainder=[(0, 0, 1), (1, 0, 1)])),
        "upper triangle",
    ),
    "a remainder that wraps around": (
        identity(y**2 >= 0, gram(remainder=[(-1, -1, 1)])),
        "upper triangle",
    ),
    "a factor longer than its basis": (identity(x**2 >= 0, gram(factor=((1, 0, 1),))), "outruns"),
    "a multiple of an inequality": (identity(-x >= 0, Multiple(-ONE, NONNEGATIVE)), "any sign"),
    "a multiple of a true constant": (
        identity(x >= 0, Multiple(x, identity(ONE >= 0, squares(1)))),
        "any sign",
    ),
    "a vanishing multiplier": (
        identity(
            y >= 0,
            squares(1, by=[Assume(x**2 * y >= 0)]),
            multiplier=identity(x**2 >= 0, squares(x)),
        ),
        "not strictly positive",
    ),
    "a zero multiplier": (
        identity(FALSE, multiplier=identity(0 * x == 0)),
        "not strictly positive",
    ),
    "a negative multiplier": (
        identity(-(x**2) >= 0, squares(x), multiplier=identity(-ONE > 0, squares((-1, 1)))),
        "negative weight",
    ),
    ">= as >": (identity(x**2 > 0, squares(x)), "no term is strictly positive"),
    "> from a constant of weight 0": (identity(x**2 > 0, squares(x, (0, 1))), "strictly positive"),
    "> from the square of 0": (identity(x**2 > 0, squares(x, 0)), "strictly positive"),
    "> from a weak premise": (identity(x > 0, squares(1, by=[NONNEGATIVE])), "strictly positive"),
    "> from one strict premise of two": (
        identity(x * y > 0, squares(1, by=[POSITIVE, Assume(y >= 0)])),
        "strictly positive",
    ),
    "> from a square that can vanish": (
        identity(x * y**2 > 0, squares(y, by=[POSITIVE])),
        "strictly positive",
    ),
    ">= as =": (identity(x**2 == 0, squares(x)), "multiples of equations alone"),
    "= with a wrong converse": (
        identity(x**2 == 0, squares(x), converse=(squares(x),)),
        "residual",
    ),
    "> by way of a converse": (identity(0 * x > 0, converse=()), "only an equation"),
    "an entry of a matrix": (identity(x >= 0, squares(1, by=[Assume(MATRIX)])), "scalar relation"),
    "a negative matrix weight": (
        identity(-x >= 0, MatrixTerm(((fmpq(-1), (ONE, 0 * x)),), Assume(MATRIX))),
        "negative weight",
    ),
    "a short vector": (
        identity(x >= 0, MatrixTerm(((fmpq(1), (ONE,)),), Assume(MATRIX))),
        "does not fit",
    ),
    "a relation as a matrix": (
        identity(x >= 0, MatrixTerm(((fmpq(1), (ONE,)),), NONNEGATIVE)),
        "needs a matrix",
    ),
    "a discharge of something else": (
        Instance(NONNEGATIVE, {"x": -ONE}, (identity(ONE >= 0, squares(1)),)),
        "none of",
    ),
    "a weak discharge": (
        Instance(POSITIVE, {"x": y**2}, (identity(y**2 >= 0, squares(y)),)),
        "none of",
    ),
    "a case left out": (Cases(x, ((">=", RIGHT),)), "left out"),
    "the zero case left out": (Cases(x, ((">", RIGHT), ("<", LEFT))), "left out"),
    "no case at all": (Cases(x, ()), "left out"),
    "an unknown case": (Cases(x, ((">=", RIGHT), ("<", LEFT), ("?", LEFT))), "no known sign"),
    "cases that disagree": (
        Cases(x, ((">=", NONNEGATIVE), ("<=", Assume(x <= 0)))),
        "different conclusions",
    ),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_forgeries_are_rejected(name):
    step, complaint = FORGERIES[name]
    with pytest.raises(sos.InvalidCertificate, match=complaint):
        theorem(step)


def test_a_cycle_in_memory_is_rejected():
    step = identity(x >= 0)
    object.__setattr__(step, "terms", (squares(1, by=[step]),))
    with pytest.raises(sos.InvalidCertificate, match="rests on itself"):
        theorem(step)


def test_an_instance_loses_no_hypothesis():
    lemma = by_hand.instance_with_a_discharge().lemma
    assert theorem(Instance(lemma, {"x": -ONE, "y": x})).hypotheses == {-ONE >= 0, x >= 0}
    assert theorem(Instance(lemma, {"x": y}, (Assume(y >= 0),))).hypotheses == {y >= 0}
    assert theorem(Instance(Assume(MATRIX), {"x": y, "y": x})).hypotheses == {
        sos.relation("[[y, 1], [1, x]] >> 0")
    }


def test_a_case_removes_only_its_own_assumption():
    swapped = theorem(Cases(x, ((">=", LEFT), ("<", RIGHT))))
    assert swapped.hypotheses == {y >= x, y >= -x, x >= 0, x < 0}
    three = theorem(Cases(x, ((">", RIGHT), ("=", RIGHT), ("<", LEFT))))
    assert three.hypotheses == {y >= x, y >= -x, x >= 0}


def test_degree_is_that_of_the_flattened_proof():
    nonnegative = by_hand.boolean_is_nonnegative()
    assert theorem(identity(w * z**2 >= 0, squares(z, by=[nonnegative]))).degree == 4
    assert theorem(Instance(nonnegative, {"w": x * y * z})).degree == 6
    # w is a square modulo its equation, so this is no product of two inequalities.
    product = theorem(identity(w * x >= 0, squares(1, by=[nonnegative, NONNEGATIVE])))
    assert (product.degree, product.putinar) == (3, True)


def test_parameters_cost_no_degree():
    positive = Assume(psi > 0)
    step = identity(
        x >= 0,
        squares(1, by=[identity(psi * x >= 0, squares(1, by=[positive, NONNEGATIVE]))]),
        multiplier=positive,
    )
    assert (theorem(step, ["psi"]).degree, theorem(step, ["psi"]).putinar) == (1, True)
    assert (theorem(step).degree, theorem(step).putinar) == (2, False)
    assert theorem(Instance(step, {"psi": psi**2 + 1}), ["psi"]).degree == 1
    with pytest.raises(sos.InvalidCertificate, match="parameter"):
        theorem(Instance(step, {"psi": y}), ["psi"])
    with pytest.raises(sos.InvalidCertificate, match="parameter"):
        derive([step], known=[theorem(positive, ["psi"])])


def test_only_the_kernel_makes_theorems():
    with pytest.raises(TypeError):
        sos.Theorem(hypotheses=[], conclusion=FALSE)
    with pytest.raises(TypeError):
        type("Forged", (sos.Theorem,), {})
    with pytest.raises(AttributeError):
        theorem(NONNEGATIVE).conclusion = FALSE


@pytest.mark.slow
def test_deep_proofs_need_no_recursion():
    step = NONNEGATIVE
    for k in range(1, 3_000):
        step = identity(x + k >= 0, squares(1, by=[step]), squares(1))
    certificate = pickle.loads(pickle.dumps(sos.Certificate({"claim": step})))
    assert sos.verify(sos.Certificate.from_json(certificate.to_json())).conclusion == (x >= -2_999)


def test_counterexamples():
    def check(claim, **point):
        Counterexample((MATRIX, x < 2), claim, {k: rational(v) for k, v in point.items()}).check()

    check(x > y, x=1, y=1)
    for claim, point, complaint in [
        (x >= y, {"x": 1, "y": 1}, "claim holds"),
        (x > y, {"x": 2, "y": 2}, "violates the hypothesis x < 2"),
        (x > y, {"x": 0.5, "y": 1.99}, "violates"),
        (x > y, {"x": -1, "y": -1}, "violates"),
        (x > y, {"x": 1}, "no value for y"),
    ]:
        with pytest.raises(sos.InvalidCertificate, match=complaint):
            check(claim, **point)


def triangle_moments(correlation):
    """At −1/2, three unit vectors at 120°, which no signs can imitate."""
    moments = {(): fmpq(1)} | {
        (a, b): fmpq(1) if a == b else correlation for a in "xyz" for b in "xyz" if a <= b
    }
    return ExactPseudoexpectation(
        (x**2 == 1, y**2 == 1, z**2 == 1), x * y + y * z + x * z >= -1, 2, moments
    )


def test_pseudoexpectations():
    good = triangle_moments(fmpq(-1, 2))
    good.check()
    for bad, complaint in [
        (triangle_moments(fmpq(-501, 1000)), "square negative"),
        (triangle_moments(fmpq(-1, 3)), "satisfies the claim"),
        (replace(good, degree=4), "violates the hypothesis"),
        (replace(good, degree=1), "above"),
        (replace(good, degree=-5), "negative"),
        (replace(good, moments={**good.moments, ("w", "w"): fmpq(-7)}), "another variable"),
        (replace(good, moments={m: 2 * c for m, c in good.moments.items()}), "is not 1"),
        (replace(good, hypotheses=(x == 0,)), "violates"),  # only on the multiple x·x
        (replace(good, hypotheses=(x**2 >= 2,)), "violates"),
        (replace(good, hypotheses=(MATRIX,)), "violates"),
    ]:
        with pytest.raises(sos.InvalidCertificate, match=complaint):
            bad.check()


def test_checking_loads_no_numerical_library(tmp_path):
    sos.Certificate({"claim": by_hand.gram_form()}).save(tmp_path / "proof.json")
    script = (
        "import sys, sosproof; sosproof.verify('proof.json', claim='5x^2 + 8y^2 >= 0');"
        "print(*{'numpy', 'scipy', 'sympy', 'clarabel', 'scs'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b""
