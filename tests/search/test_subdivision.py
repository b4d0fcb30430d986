"""Proofs by cells, alone: the kernel must accept each, and z3 must agree with each verdict."""

import random

import pytest
from oracle import holds

import sosproof as sos
from sosproof.core.kernel import derive
from sosproof.core.syntax import Reader
from sosproof.search.subdivision import Subdivision

a, b, c = sos.variables("a b c")
ORTHANT = "a, b, c >= 0"


def verdict(claim, given, seconds=3):
    """True if it is proved, False if it is seen to fail, and otherwise None."""
    (claim,), given = Reader().problem(claim, given)
    search = Subdivision(claim, given)
    if not (step := search.run(seconds)):
        return False if search.is_false else None
    theorem = derive([step])[step]
    assert theorem.conclusion == claim
    assert theorem.hypotheses == search.assumed_by(step) <= set(given)
    return True


@pytest.mark.parametrize(
    ("claim", "twin", "given"),
    [
        ("cyc(a^9*(a - b)*(a - c)) >= 0", "cyc(a^9*(a - b)*(a - c)) >= a^4*b^4*c^3/999", ORTHANT),
        (
            "27*cyc(a^2*b) + 27*a*b*c <= 4*cyc(a)^3",
            "27*cyc(a^2*b) + 28*a*b*c <= 4*cyc(a)^3",
            ORTHANT,
        ),
        ("a*b*c <= 1", "a*b*c <= 0.999", [ORTHANT, "a + b + c = 3"]),
        ("cyc(a^6) >= 3", "cyc(a^6) >= 3.01", [ORTHANT, "cyc(a*b) = 3"]),
        ("cyc(a^2) >= cyc(a)", "cyc(a^2) >= 1.01*cyc(a)", ["a, b, c > 0", "a*b*c = 1"]),
        (
            "cyc(a^2*b*(a - b)) >= 0",
            "cyc(a^2*b*(a - b)) >= a^4/99",
            "a + b >= c, b + c >= a, c + a >= b",
        ),
        (
            "a*(1 - b) + b*(1 - c) + c*(1 - a) <= 1",
            "cyc(a*(1 - b)) <= 0.99",
            "0 <= a <= 1, 0 <= b <= 1, 0 <= c <= 1",
        ),
        ("a^4*b^2 + a^2*b^4 + 1 >= 3*a^2*b^2", "a^4*b^2 + a^2*b^4 + 1 >= 3.01*a^2*b^2", []),
        ("(a^2 - 2*b^2)^2 + c*(a^3 + b^3 - a*b^2) >= 0", "(a^2 - 2*b^2)^2 >= c*a^3", ORTHANT),
        ("a^3 + b^3 >= 2", "a^3 + b^3 >= 2.1", "a, b >= 0, a*b > 1"),
    ],
)
def test_a_claim_is_proved_and_its_twin_fails(claim, twin, given):
    assert (verdict(claim, given), verdict(twin, given)) == (True, False)


def test_strict_claims_and_contradictions():
    box = "0 < a < 1, 0 < b < 2"
    assert verdict("a^7 + b^5 + 1 > a*b", box)
    assert verdict("0 >= 1", [box, "a^7*b^3 > 8"])
    assert not verdict("(a - 1/2)^2 > 0", box) and not verdict("0 >= 1", [box, "a^7*b^3 > 7.9"])


@pytest.mark.parametrize("seed", range(8))
def test_random_claims_beside_z3(seed):
    rng, verdicts = random.Random(seed), []

    def polynomial(degree, terms):
        monomials = (a ** rng.randint(0, degree) for _ in range(terms))
        return sos.total(rng.randint(-3, 3) * p * rng.choice([1, b, c, b * c]) for p in monomials)

    linear = [a >= 0, b > 0, c >= 0, a >= b, c <= 2, a + b >= c, 2 * b <= 3, a <= 0, b + c == 2]
    curved = [a * b * c == 1, a * a + b * b + c * c == 3, a * b > c, a * a >= b, a + b * c == 1]
    for _ in range(25):
        given = rng.sample(linear, rng.randint(2, 5)) + rng.sample(curved, rng.randint(0, 1))
        q = polynomial(1, 2) ** 2 + polynomial(1, 2) + rng.randint(0, 4)
        claim = rng.choice([q >= 0, q >= 0, q > 0])
        verdicts.append(found := verdict(claim, given, 0.05))
        assert found is None or holds(claim, given) in (found, None), (claim, given)
    assert {True, False} <= set(verdicts)


def test_prove_turns_to_cells_where_a_program_is_too_weak_or_too_large():
    assert sos.prove("cyc(a^5*(a - b)*(a - c)) >= 0", ORTHANT)
    claim = "cyc(sqrt(a/(a + b + {}*c))) >= 1"
    assert sos.prove(claim.format(7), ORTHANT)
    assert sos.prove(claim.format(7.1), ORTHANT).status == "disproved"
