import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import sosproof as sos
from sosproof.core.algebra.matrices import diagonal
from sosproof.exact.factoring import sum_of_squares
from sosproof.exact.linear import combination_weights


@pytest.mark.parametrize("side", [3, 12])
@pytest.mark.parametrize("shift", [fmpq(1, 3), fmpq(), fmpq(-1, 10**30)])
def test_a_form_is_a_sum_of_squares_just_when_its_matrix_is_semidefinite(side, shift):
    rows = np.random.default_rng(side).integers(-5, 6, (side - 1, side))
    z = sos.vector("z", side)
    matrix = fmpq_mat((rows.T @ rows).tolist()) + diagonal([shift] * side)  # least eigenvalue
    sigma = sum_of_squares(list(z), matrix)
    if shift < 0:
        assert sigma is None
    else:
        sigma.check()
        assert sigma.expand().same((rows @ z) @ (rows @ z) + (z @ z) * shift)


def test_weights_leave_any_difference_in_the_constant():
    x, y = sos.variables("x y")
    parts = [x * x + y + 1, x * x - y]
    for slack in (0, 7):
        target = 2 * parts[0] - parts[1] / 3 + slack
        assert combination_weights(target, parts) == [2, fmpq(-1, 3)]
