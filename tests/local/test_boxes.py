import numpy as np
import pytest

import sosproof as sos
from sosproof.local.problem import NumericProblem
from sosproof.sos.scaling import IDENTITY

N = 70  # too many for Newton's method


def problem(*others):
    """(Σx − 3N)² is dense. On the box [−1, 2]ᴺ it is least where every x is 2."""
    x = sos.variables([f"x{i}" for i in range(N)])
    box = [(each + 1) * (2 - each) >= 0 for each in x]
    return NumericProblem((sum(x) - 3 * N) ** 2, [*box, *(g(x) for g in others)], IDENTITY)


def test_a_descent_on_a_large_box_ends_at_its_corner():
    boxed = problem()
    assert boxed.functions.is_boxed
    assert boxed.descend(np.full((N, 1), -5.0)) == pytest.approx(2, abs=1e-12)


def test_a_further_constraint_still_holds():
    cut = problem(lambda x: x[0] + x[1] <= 1)
    assert not cut.functions.is_boxed
    assert cut.descend(np.zeros((N, 1))).sum() == pytest.approx(2 * (N - 2) + 1, abs=1e-5)
