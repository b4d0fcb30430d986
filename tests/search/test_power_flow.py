"""What a large power flow needs: small cliques at degree 2, and a point from their moments."""

import numpy as np
import pytest

import sosproof as sos
from sosproof.exact.facts import Fact
from sosproof.moments import extraction
from sosproof.search.attempts import Attempt
from sosproof.search.options import Options
from sosproof.sos.program import AffinePolynomial


def test_a_hypothesis_of_the_full_degree_joins_only_the_variables_of_its_terms():
    v = sos.vector("v", 12)
    facts = [Fact.assumed(v[k] * (v[k - 1] + v[k + 1]) == 1) for k in range(1, 11)]
    for degree, size in ((2, 2), (4, 3)):
        attempt = Attempt(AffinePolynomial.less_bound(v[0] ** 2), facts, degree, Options())
        assert max(map(len, attempt.own_cliques())) == size


def test_mirror_images_are_read_from_the_moments_along_a_tree():
    point = dict(zip("abcde", (1.0, -2.0, 0.5, 3.0, -1.5), strict=True))
    held = ["aa", "bb", "cc", "dd", "ee", "ad", "bd", "be", "ce"]
    moments = {(): 1.0} | {(x,): 0.0 for x in point}
    moments |= {(x, y): point[x] * point[y] for x, y in held}
    found = extraction.principal_points(sos.Pseudoexpectation(moments, 2, {}), list(point))
    assert found == pytest.approx(np.outer(list(point.values()), [0, 1, -1]))


@pytest.mark.slow
def test_a_ring_of_buses_has_both_bounds():
    """Each of 40 buses draws 1/10 from its neighbours, and bus 0 supplies it all, with losses."""
    n = 41
    e, f = sos.vector("e", n), [0, *sos.vector("f", n - 1)]

    def drawn(i):
        dots = (e[i] * (e[i] - e[j]) + f[i] * (f[i] - f[j]) for j in (i - 1, (i + 1) % n))
        crosses = (f[i] * e[j] - e[i] * f[j] for j in (i - 1, (i + 1) % n))
        return 20 * sum(dots) + 100 * sum(crosses)

    given = [e[0] >= 0, *(10 * drawn(i) == -1 for i in range(1, n))]
    given += [e[i] ** 2 + f[i] ** 2 == 1 for i in range(n)]
    found = sos.minimize(drawn(0), given, degree=2)
    assert 4 < found.lower_bound < found.upper_bound < found.lower_bound + 1e-3
    assert sos.verify(found.witness).kind == "counterexample"
