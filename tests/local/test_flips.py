import numpy as np
import pytest

import sosproof as sos
from sosproof.core.syntax import Reader
from sosproof.local.flips import Flips
from sosproof.local.problem import NumericProblem
from sosproof.sos.scaling import IDENTITY

GIVEN = [
    "a^2 = a, b^2 = b, c^2 = 1, a*b = 0, a + c*t >= 1, b - c = t",
    sos.psd([["1 - a - b", "c*t"], ["c*t", "a"]]),
]


@pytest.mark.parametrize("count", [1, 2])
def test_changes_are_those_of_making_each_flip(count):
    given = Reader().hypotheses(GIVEN[:count])
    problem = NumericProblem(sos.polynomial("a*c - 3*b*t + c"), given, IDENTITY)
    functions, where = problem.functions, np.flatnonzero(problem.discrete)
    points = problem.snapped(np.random.default_rng(0).normal(size=(4, 20)))
    moves = problem.low + 1 - 2 * points[where]

    def totals(x):
        values = functions.evaluate(x)
        return np.array([values[0], functions.misses(values).sum(axis=0)])

    found = np.array(Flips(functions, where, problem.low).changes(points, moves))
    for k, coordinate in enumerate(where):
        flipped = points.copy()
        flipped[coordinate] += moves[k]
        assert found[:, k] == pytest.approx(totals(flipped) - totals(points))
