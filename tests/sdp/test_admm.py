"""The first-order solver, on programs whose optima are known in closed form."""

from fractions import Fraction
from itertools import combinations, product
from math import cos, pi

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import sosproof as sos
from sosproof.combinatorial import clique, max_cut
from sosproof.sdp import SDP, BlockMap, Packing, Status, pack, solve
from sosproof.sdp.admm.anderson import Anderson
from sosproof.sdp.admm.projection import Projection
from sosproof.sdp.solvers import is_first_order


def symmetric(rng, side):
    matrix = rng.normal(size=(side, side))
    return matrix + matrix.T


def positive_part(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values.clip(0)) @ vectors.T


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("tolerance", [1e-2, 1e-9])
def test_projections_of_moving_matrices(sign, tolerance):
    """The rare sign gains eigenvalues on the way, and once the matrices jump."""
    rng, sides = np.random.default_rng(0), (90, 5, 1, 5)
    project = Projection(Packing(sides))
    blocks = [symmetric(rng, side) - 1.1 * side**0.5 * np.e * np.eye(side) for side in sides]
    for step in range(70):
        size = 1 if step == 50 else 0.01
        blocks = [b + size * symmetric(rng, len(b)) + 0.1 * np.eye(len(b)) for b in blocks]
        found = project(sign * pack(blocks), tolerance)
        wanted = pack([positive_part(sign * block) for block in blocks])
        assert np.linalg.norm(found - wanted) < 5 * tolerance


def test_acceleration_solves_a_slow_linear_iteration():
    rates, point, anderson = np.geomspace(1e-3, 1, 6), np.zeros(6), Anderson(6)
    for _ in range(60):
        point = anderson.step(point, rates * (1 - point))
    assert point == pytest.approx(1, abs=1e-6)


def least_eigenvalue_program(matrix):
    """Maximise t, such that A − t·I is semidefinite."""
    identity = pack([np.eye(len(matrix))])
    return SDP((len(matrix),), pack([matrix]), sparse.csr_array(-identity[:, None]), -np.ones(1))


@pytest.mark.parametrize("side", [3, 60, 100])
def test_both_sides_of_a_least_eigenvalue(side):
    matrix = symmetric(np.random.default_rng(side), side)
    (value, *_), vectors = np.linalg.eigh(matrix)
    found = solve(least_eigenvalue_program(matrix), "admm", 1e-9)
    assert found.status is Status.SOLVED
    assert found.y == pytest.approx([value], rel=1e-7)
    assert found.dual == pytest.approx(pack([np.outer(vectors[:, 0], vectors[:, 0])]), abs=1e-6)


def test_it_takes_only_large_blocks():
    small, large = (least_eigenvalue_program(np.eye(side)) for side in (20, 100))
    assert is_first_order(large)
    assert not is_first_order(small)
    assert not is_first_order(large, "interior")


def test_normal_equations_with_a_long_row():
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array(np.vstack([np.eye(300), rng.normal(size=(2, 300))]))
    blocks, y = BlockMap([1] * 302, matrix), rng.normal(size=300)
    assert blocks.solve_normal(blocks.adjoint @ (matrix @ y)) == pytest.approx(y, abs=1e-8)


def test_a_relaxation_that_is_not_tight():
    """At degree 2, an odd cycle's cut is bounded by n·(1 + cos(π/n))/2."""
    cut, signs = max_cut(nx.cycle_graph(81))
    everything = [list(signs.variables)]
    found = sos.maximize(cut, signs, 2, cliques=everything, solver="admm")
    value = 81 * (1 + cos(pi / 81)) / 2
    assert value <= found.upper_bound < value * (1 + 1e-4)
    assert found.pseudoexpectation(cut) == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_binary_quadratic_program(seed):
    rng, x = np.random.default_rng(seed), sos.vector("x", 13)
    couplings, field = np.triu(rng.integers(-99, 100, (13, 13)), 1), rng.integers(-99, 100, 13)
    points = np.array(list(product([-1, 1], repeat=13)))
    least = int((((points @ couplings) * points).sum(axis=1) + points @ field).min())
    f = x @ couplings @ x + field @ x
    found = sos.minimize(f, x * x == 1, degree=4)
    assert least * (1 + 1e-5) < found.lower_bound <= least == found.upper_bound
    sos.verify(found.certificate, f >= found.lower_bound, x * x == 1, degree=4)
    assert sos.prove(f >= least + Fraction(1, 100), x * x == 1, degree=4).status == "disproved"


def test_a_program_with_many_optimal_points():
    graph = nx.gnp_random_graph(20, 0.5, seed=3)
    size = max(map(len, nx.find_cliques(graph)))
    assert size <= sos.maximize(*clique(graph), degree=4).upper_bound < size + 1e-3


def test_moments_agree_with_the_interior_point_solver():
    rng, x = np.random.default_rng(0), sos.vector("x", 11)
    f = sos.total(int(rng.integers(-5, 6)) * a * b * c for a, b, c in combinations(x, 3)) + x[0]
    relaxation = sos.System(x @ x == 1).relax(4)
    ours, theirs = (relaxation.solve(f, solver)(f) for solver in ("admm", "interior"))
    assert ours == pytest.approx(theirs, rel=1e-6)
