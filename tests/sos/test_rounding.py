"""Rounding, on Gram matrices that a solver once gave. No solver runs here.

`PYTHONPATH=tests python tests/sos/test_rounding.py` stores them again, after a change of basis.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from sos_programs import bound, checks, constraint, form

import sosproof as sos
from sosproof.sdp import Status
from sosproof.sos.conic import Iterate
from sosproof.sos.optimization import round_interior, solve_with_margin
from sosproof.sos.program import BOUND
from sosproof.sos.rounding.solutions import round_solution

STORED = Path(__file__).parents[1] / "data" / "grams.json"
x, y, z = sos.variables("x y z")
s = sos.vector("s", 5)
CLAIMS = {
    "plain": (x**4 + y**4 + z**4 - 4 * x * y * z + x + 3, 4, []),
    "disc": (2 - x * y**2 - x, 4, [x**2 + y**2 <= 1]),
    "sphere": (1 - x * y * z - x * y, 4, [x**2 + y**2 + z**2 == 1]),
    "signs": (sum(s[i] * s[i - 1] for i in range(5)) + 4.1, 2, [s**2 == 1]),
    "matrix": (x + y - 1.9, 2, [sos.psd([[x, 1], [1, y]])]),
}
QUARTIC, LEAST, LOSS = x**4 - 3 * x**2 + x, -3.513905039, 1e-6


def stored(name):
    return np.array(json.loads(STORED.read_text())[name])


def rounded(name, grams, change=0):
    q, degree, given = CLAIMS[name]
    return round_solution(form(constraint(q + change, degree, given)), grams, {})


@pytest.mark.parametrize("name", CLAIMS)
@pytest.mark.parametrize("noise", [0, 1e-4])
def test_gram_matrices_with_a_margin_round_to_a_proof(name, noise):
    grams = stored(name)
    grams += noise * np.random.default_rng(0).normal(size=len(grams))
    assert checks(CLAIMS[name][0] >= 0, rounded(name, grams))


@pytest.mark.parametrize(
    ("name", "change"),
    [("plain", -1.5), ("disc", -1), ("sphere", -0.6), ("signs", -1.2), ("matrix", -0.2)],
)
def test_they_round_to_nothing_for_a_false_claim(name, change):
    assert rounded(name, stored(name), change) is None


@pytest.mark.parametrize("name", CLAIMS)
def test_a_solver_that_broke_down_gives_nothing(name):
    assert rounded(name, stored(name) * np.nan) is None


@pytest.mark.parametrize(("excess", "found"), [(0, True), (1e-3, False)])
def test_a_bound_rounds_to_just_under_the_minimum(excess, found):
    conic, (level, *grams) = form(bound(QUARTIC, 4)), stored("bound")
    level -= excess
    iterate = Iterate(Status.SOLVED, level, level / conic.cost, np.array(grams), conic.known)
    solution = round_interior(conic, iterate, LOSS)
    assert bool(solution) == found
    if solution:
        assert LEAST - 1e-4 < float(value := solution.values[BOUND]) < LEAST
        assert checks(value <= QUARTIC, solution)


if __name__ == "__main__":
    solved = {name: form(constraint(*c)).centre().grams.tolist() for name, c in CLAIMS.items()}
    optimum = solve_with_margin(form(bound(QUARTIC, 4)), LOSS)
    solved["bound"] = [optimum.value, *optimum.grams.tolist()]
    STORED.write_text(json.dumps(solved) + "\n")
