from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from means_data import gaussian, norm, rotation
from scipy.special import ndtri

import sosproof as sos
from sosproof import estimators as e

GRID_POINTS = st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=1, max_size=9)


def test_an_even_count_has_the_midpoint_for_its_median():
    assert e.median([4, 1, 10, 2]) == [3]
    assert e.median([4, 1, 10]) == [4]
    assert e.median([1.7e308, 1.7e308, 1.5e308, -1e308]) == pytest.approx([1.6e308])


def test_far_rows_shift_each_median_by_the_gaussian_quantile():
    X = gaussian(100_000, 9)
    X[:10_000] = 1e6
    shift = ndtri(1 / 1.8)
    assert e.median(X) == pytest.approx(np.full(9, shift), abs=0.015)
    assert np.array_equal(e.median(X), np.median(X, axis=0))


def residual_pull(X, x):
    offsets = np.asarray(X) - x
    distances = norm(offsets, axis=1)
    apart = distances > 1e-11 * distances.max()
    return norm((offsets[apart] / distances[apart, None]).sum(axis=0)) - (~apart).sum()


@given(GRID_POINTS)
def test_the_geometric_median_is_optimal_also_on_a_row(points):
    assert residual_pull(points, e.geometric_median(points)) <= 1e-6


@pytest.mark.parametrize("shape", [(50, 2), (51, 2), (200, 30), (6, 40)])
@pytest.mark.parametrize("stretch", [1, 1e3, 1e6])
def test_the_geometric_median_is_optimal_for_columns_in_different_units(shape, stretch):
    X = gaussian(*shape)
    X[:, 0] *= stretch
    assert residual_pull(X, e.geometric_median(X)) <= 1e-6


def test_fermat_points():
    assert e.geometric_median([[-1, 0], [1, 0], [0, 5]]) == pytest.approx([0, 3**-0.5])
    assert e.geometric_median([[-1, 0], [1, 0], [0, 0.57]]) == pytest.approx([0, 0.57], abs=1e-12)


def test_only_the_geometric_median_follows_rotations():
    X, Q = np.exp(gaussian(200, 4)), rotation(4)
    assert e.geometric_median(X @ Q) == pytest.approx(e.geometric_median(X) @ Q, abs=1e-9)
    assert norm(e.median(X @ Q) - e.median(X) @ Q) > 0.1


@pytest.mark.parametrize("far", [1e6, 1e300])
def test_a_far_cluster_pulls_the_geometric_median_by_the_predicted_amount(far):
    X = gaussian(5000, 100)
    X[:500] = far * np.eye(100)[0]
    assert e.geometric_median(X)[0] == pytest.approx(0.1 * 10 / 0.8**0.5, rel=0.06)


def depth_by_brute_force(points, point):
    """Try a direction just to each side of every critical one."""
    offsets = [(x - point[0], y - point[1]) for x, y in points]
    tilts = [Fraction(sign, 10**9) for sign in (1, -1)]
    normals = [
        (side * (-b + tilt * a), side * (a + tilt * b))
        for a, b in [*offsets, (1, 0)]
        for side in (1, -1)
        for tilt in tilts
        if a or b
    ]
    return min(sum(u * x + v * y >= 0 for x, y in offsets) for u, v in normals)


def crossings(points):
    for (p, q), (r, s) in combinations(combinations(set(points), 2), 2):
        cross = (q[0] - p[0]) * (s[1] - r[1]) - (q[1] - p[1]) * (s[0] - r[0])
        if cross:
            t = Fraction((r[0] - p[0]) * (s[1] - r[1]) - (r[1] - p[1]) * (s[0] - r[0]), cross)
            yield p[0] + t * (q[0] - p[0]), p[1] + t * (q[1] - p[1])


@pytest.mark.slow
@given(GRID_POINTS, st.fractions(-2, 2, max_denominator=2), st.fractions(-2, 2, max_denominator=2))
def test_tukey_depth_agrees_with_brute_force(points, x, y):
    assert e.tukey_depth(points, (x, y)) * len(points) == depth_by_brute_force(points, (x, y))


@pytest.mark.slow
@given(GRID_POINTS.map(lambda points: points[:7]))
def test_the_tukey_median_is_as_deep_as_any_crossing_of_two_lines(points):
    found = e.tukey_median(points)
    best = max(depth_by_brute_force(points, p) for p in {*points, *crossings(points)})
    assert found.exact
    assert found.depth == Fraction(best, len(points)) >= Fraction(1, 3)
    nearest = [Fraction(x).limit_denominator(10**7) for x in found.location]
    assert depth_by_brute_force(points, nearest) == best


def test_the_deepest_point_of_a_square_is_not_a_row():
    square = [[0, 0], [0, 2], [2, 0], [2, 2]]
    found = e.tukey_median(square)
    assert (list(found.location), found.depth) == ([1, 1], Fraction(1, 2))
    assert e.tukey_depth(square, [2, 0]) == Fraction(1, 4)
    assert e.tukey_depth(square, [2, 2.001]) == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_tukey_median_follows_affine_maps(seed):
    X, A = np.round(gaussian(60, 2, seed) * 10 ** (seed + 1)), np.array([[3, 1], [-200, 7]])
    found, mapped = e.tukey_median(X), e.tukey_median(X @ A + 5)
    assert mapped.location == pytest.approx(found.location @ A + 5, rel=1e-12)
    assert mapped.depth == found.depth


def test_points_on_a_line_have_the_ordinary_median():
    found = e.tukey_median([[t, 1 - 2 * t] for t in (0, 1, 2, 30)])
    assert (list(found.location), found.depth) == ([1.5, -2], Fraction(1, 2))
    assert (
        e.tukey_depth([1, 2, 2, 3, 9], 2) == e.tukey_median([1, 2, 2, 3, 9]).depth == Fraction(3, 5)
    )


def test_above_the_plane_the_tukey_median_is_labelled_approximate():
    X = gaussian(1000, 4)
    X[:100] = 1e9
    found = e.tukey_median(X)
    assert not found.exact
    assert norm(found.location) < 0.35
    with pytest.raises(sos.InputError, match="one or two columns"):
        e.tukey_depth(X, found.location)
