from fractions import Fraction

import numpy as np
import pytest

import sosproof as sos
from sosproof import lemmas
from sosproof.lemmas import Proof, WrongStep, by_hand, gram, identity, sqrt

x, y = sos.variables("x y")
QUARTIC = 2 * x**4 + 2 * x**3 * y - x**2 * y**2 + 5 * y**4
TYPED = "2x⁴ + 2x³y − x²y² + 5y⁴ = ((2x² − 3y² + xy)/√2)² + ((y² + 3xy)/√2)²"


@pytest.mark.parametrize(
    "text",
    [
        TYPED,
        TYPED.replace("√2", "sqrt(2)"),
        TYPED.replace("/√2", "*√(1/2)"),
        TYPED.replace("/√2", "*√3/√6"),
        TYPED.replace("/√2", "*2/(2√2)"),
        TYPED.replace("/√2", "*(1 + √2)/(2 + √2)"),
        "2*x**4 + 2*x**3*y - x**2*y**2 + 5*y**4 == (2x^2-3y^2+x*y)^2/2 + (1/2)*(y^2+3x*y)^2",
    ],
)
def test_the_typed_identity_is_accepted_with_no_hypothesis(text):
    theorem = sos.verify(identity(text).certificate, claim=QUARTIC >= 0, given=[])
    assert (theorem.degree, theorem.putinar, theorem.parameters) == (4, True, frozenset())


def test_a_typo_shows_its_residual():
    with pytest.raises(WrongStep, match=r"residual: 5/2\*x\^2\*y\^2 \+ x\*y\^3") as caught:
        identity(TYPED.replace("3xy", "2xy"))
    assert caught.value.residual == ((y**2 + 3 * x * y) ** 2 - (y**2 + 2 * x * y) ** 2) / 2
    with pytest.raises(WrongStep) as caught:  # a surplus is a typo too
        identity(TYPED.replace("5y⁴", "6y⁴"))
    assert caught.value.residual == y**4


def test_the_irrational_part_must_match_too():
    with pytest.raises(WrongStep) as caught:
        by_hand(x**2 + 2 >= 0, [x + sqrt(2)])
    assert caught.value.residual == -2 * sqrt(2) * x


def test_squares_and_a_gram_matrix():
    roots = [(2 * x**2 - 3 * y**2 + x * y) / sqrt(2), (y**2 + 3 * x * y) / sqrt(2)]
    Q = [[2, -3, 1], [-3, 5, 0], [1, 0, 5]]
    for squares in (roots, gram([x**2, y**2, x * y], Q), gram(["x^2", "y^2", "x*y"], np.array(Q))):
        sos.verify(by_hand(QUARTIC >= 0, squares).certificate, claim=QUARTIC >= 0, given=[])
    with pytest.raises(WrongStep, match="not positive semidefinite"):
        gram([x**2, y**2, x * y], [[2, 0, 1], [0, 5, 0], [1, 0, -1]])
    with pytest.raises(sos.InputError, match="symmetric"):
        gram([x, y], [[1, 1], [0, 1]])


def test_a_gram_matrix_with_roots():
    r, claim = sqrt(2), 2 * x**2 + 2 * sqrt(2) * x * y + sqrt(3) * y**2 >= 0
    theorem = by_hand(claim, gram([x, y], [[2, r], [r, "√3"]]))
    sos.verify(theorem.certificate, claim=claim, given=[r**2 == 2, sqrt(3) ** 2 == 3, sqrt(3) > 0])
    assert theorem.putinar and theorem.degree == 2
    with pytest.raises(WrongStep, match="not positive semidefinite"):
        gram([x, y], [[r, 1], [1, 0.7071]])
    with pytest.raises(sos.InputError, match="must hold numbers"):
        gram([x], [[y]])


@pytest.mark.parametrize("rank", [5, 12])
def test_a_large_gram_matrix(rank):
    v, F = sos.vector("v", 12), np.random.default_rng(0).integers(-5, 6, (rank, 12))
    assert by_hand((F @ v) @ (F @ v) >= 0, gram(v, F.T @ F)).degree == 2


def test_multipliers():
    half = Fraction(1, 2)
    sides = {x >= -1: [(half, 1 - x)], "x <= 1": [(half, 1 + x)]}
    assert by_hand(x**2 <= 1, multipliers=sides).degree == 3
    assert not by_hand(x**2 <= 1, multipliers={(x >= -1, x <= 1): 1}).putinar
    assert by_hand("x >= 0", [x], {"x^2 = x": -1}).hypotheses == {x**2 == x}
    assert by_hand("x^2 + 1 > 0", [x, 1]).conclusion.sign == ">"
    with pytest.raises(WrongStep, match="strictly"):
        by_hand("x^2 > 0", [x])
    with pytest.raises(WrongStep, match="no square"):
        by_hand("x <= 0", multipliers={"x >= 0": -1})


def test_typed_multipliers():
    text = "1 - x^2 = (1 - x)^2*(1 + x)/2 + (1 + x)^2*(1 - x)/2"
    assert identity(text, "-1 <= x <= 1").putinar
    assert identity("x = x^2 - (x^2 - x)", "x^2 = x").conclusion == (x >= 0)
    assert identity("x^2/t + t = (x/t)^2*t + t", parameters="t > 0").degree == 2
    with pytest.raises(WrongStep, match="not given as nonnegative"):
        identity(text, "x <= 1")
    with pytest.raises(WrongStep, match="negative weight"):
        identity("4x*y = (x + y)^2 - (x - y)^2")


def test_a_root_in_the_claim_stays_as_a_defined_symbol():
    theorem = identity("x^2 - 2√2*x + 2 = (x - √2)^2")
    assert theorem.hypotheses == {sqrt(2) ** 2 == 2} and theorem.degree == 2
    assert by_hand(sqrt(8) * x**2 >= 0, [(2 * sqrt(2), x)]).hypotheses == {sqrt(2) > 0}
    assert Proof().have("√2 < 1.42").degree == 0
    with pytest.raises(WrongStep):
        Proof().have("√2 <= 1.41", degree=2)


@pytest.mark.parametrize("text", ["x^2", "x = x = x", "x^2 = (x", "1 = √(-1)", "x >= (x)^2", None])
def test_bad_text(text):
    with pytest.raises(sos.InputError):
        identity(text)


def test_a_factor_may_be_a_sum_of_squares():
    theorem = lemmas.identity("x*(x-1)^2 + x = ((x-1)^2 + 1)*x", given=["x >= 0"])
    assert theorem.putinar and theorem.hypotheses == {sos.relation("x >= 0")}
    assert lemmas.identity("(x^2 + 1)*((x+y)^4 + 2) = (x^2 + 1)*(((x+y)^2)^2 + 2)").degree == 6
    with pytest.raises(lemmas.WrongStep, match="is no square"):
        lemmas.identity("x*(x-1)^2 - x = ((x-1)^2 - 1)*x", given=["x >= 0"])


def test_a_step_may_hold_quotients_and_roots_of_variables():
    proof = Proof("x > 0")
    assert sos.verify(proof.have("x + 1/x >= 2").certificate, "x + 1/x >= 2", "x > 0")
    assert sos.verify(
        Proof("x > 0").have("2*sqrt(x) <= x + 1").certificate, "2√x <= x + 1", "x > 0"
    )
    with pytest.raises(WrongStep):
        proof.have("x + 1/x >= 3")


@pytest.mark.parametrize(
    "text",
    [
        "x^2/(1 - b) = (x)^2/(1 - b)",
        "x^2*(1 - b)^-1 = (x/(2 - 2b))^2*(4 - 4b)",
        "x^2/(√2 - b) + √8*y^2 = x^2/(sqrt(2) - b) + 4*y^2/2^(1/2)",
        "x^2/(1 + √2) = (√2 - 1)*x^2",
        "(√2 - 1)*x^2 = x^2/(1 + √(1 + (1)))",
    ],
)
def test_a_divisor_is_positive_as_it_was_written(text):
    theorem = identity(text, parameters="0 < b < 1")
    assert theorem.degree == 2 and theorem.putinar
    b = 0.5
    values = {"b": b, "sqrt(2)": 2**0.5, "1/(-b + 1)": 1 / (1 - b)}
    values["1/(-b + sqrt(2))"] = 1 / (2**0.5 - b)
    for hypothesis in theorem.hypotheses:
        value = float(hypothesis.polynomial.substitute(values).constant)
        assert abs(value) < 1e-9 if hypothesis.sign == "=" else value > 0


def test_roots_and_parameters_in_every_form_of_input():
    proof = Proof(parameters="t > 0")
    for claim in ["√8*x^2/t >= 0", r"\frac{\sqrt{8} x^2}{t} \ge 0", "8^(1/2)*x^2*t^-1 >= 0"]:
        theorem = proof.have(claim)
        assert theorem.degree == 2 and theorem.parameters >= {"sqrt(2)", "1/t"}
    assert proof.have(sos.sqrt(8) * x**2 >= 0).conclusion == (sqrt(8) * x**2 >= 0)
    assert Proof("x > 0").have("1/(x + √8) > 0").parameters == {"sqrt(2)"}
