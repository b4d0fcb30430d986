from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from means_data import gaussian, norm, rotation, student

import sosproof as sos
from sosproof import estimators as e
from sosproof.core.statements.buckets import shuffled

MEDIANS = pytest.mark.parametrize("median", ["geometric", "simple", "coordinatewise"])
SMALL_TABLES = arrays(
    float, st.tuples(st.integers(1, 7), st.integers(1, 3)), elements=st.integers(-3, 3)
)
RADII = st.sampled_from([0.5, 1, 2, 2.7])


@MEDIANS
def test_one_bucket_is_the_mean_and_a_bucket_for_each_row_the_median(median):
    x = np.array([1.0, 2, 3, 4, 90])
    assert e.median_of_means(x, median=median, buckets=1) == pytest.approx([20])
    assert e.median_of_means(x, median=median, buckets=5) in ([3], [2])
    assert e.median_of_means(x, buckets=5) == [3]
    with pytest.raises(sos.InputError, match="more buckets"):
        e.median_of_means(x, median=median, buckets=6)


def test_each_row_is_in_one_bucket_and_the_sizes_are_even():
    members = e.bucket_means(np.eye(23), 5) > 1e-9
    assert (members.sum(axis=0) == 1).all()
    assert sorted(members.sum(axis=1)) == [4, 4, 5, 5, 5]


def test_the_shuffle_that_certificates_name_is_splitmix64():
    # The generator's published first outputs for the seed 1234567.
    outputs = [
        6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431,
        16408922859458223821,
    ]  # fmt: skip
    assert list(shuffled(5, 1234567)) == sorted(range(5), key=outputs.__getitem__)


def test_sorted_and_periodic_input_does_no_harm():
    skewed = np.sort(np.exp(gaussian(37_000, 1)[:, 0]))
    assert e.median_of_means(skewed) == pytest.approx([np.exp(0.5)], abs=0.05)
    assert e.median_of_means(np.arange(37_000) % 37 == 0) == pytest.approx([1 / 37], abs=0.004)


def test_rare_large_atoms_hurt_the_mean_more():
    atoms = np.random.default_rng(0).choice([-1, 0, 1], (2000, 400), p=[5e-4, 0.999, 5e-4])
    X = (atoms * 1000**0.5 + 0.3 * gaussian(2000, 400)).T  # a column for each trial
    robust = e.median_of_means(X, median="coordinatewise", failure_probability=1e-3)
    assert np.quantile(abs(robust), 0.999) < np.quantile(abs(X.mean(axis=0)), 0.999) / 2


@pytest.mark.slow
@given(st.integers(0, 10**6), st.integers(0, 9), st.sampled_from([1.5, 3, 10, 1e200]))
def test_a_majority_in_a_ball_bounds_the_error(seed, bad, distance):
    Y = gaussian(20, 4, seed)
    Y /= norm(Y, axis=1, keepdims=True)
    Y[:bad] = distance * np.eye(4)[0]
    alpha = bad / 20
    assert norm(e.median_of_means(Y, median="simple", buckets=20)) <= 3
    assert norm(e.median_of_means(Y, buckets=20)) <= (1 - alpha) / (1 - 2 * alpha) ** 0.5


def dense_sdp(Z, r):
    k, d = Z.shape
    M = cp.Variable((1 + k + d, 1 + k + d), PSD=True)
    b, W = M[0, 1 : k + 1], M[1 : k + 1, k + 1 :]
    rules = [M[0, 0] == 1, cp.diag(M)[1 : k + 1] == b, cp.trace(M[k + 1 :, k + 1 :]) == 1]
    rules.append(cp.sum(cp.multiply(Z, W), axis=1) >= r * b)
    return cp.Problem(cp.Maximize(cp.sum(b)), rules).solve(solver="CLARABEL")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_reduction_agrees_with_the_compiler_and_with_cvxpy(seed):
    Z, r = gaussian(12, 3, seed) + seed % 3, 0.4 + 0.3 * seed
    reduced = e.sdp_cc(Z, r)
    assert reduced.upper - 1e-6 <= reduced.value <= reduced.upper + 1e-12
    assert reduced.value == pytest.approx(e.sdp_cc_compiled(Z, r), abs=1e-5)
    assert reduced.value == pytest.approx(dense_sdp(Z, r), abs=1e-5)


def test_closed_forms():
    assert e.sdp_cc([[3, 4]], 10).value == pytest.approx(0.25, abs=1e-6)
    assert e.qp_cc([[3, 4]], 10) == 0
    assert e.sdp_cc([[3, 4]], 2).value == pytest.approx(1, abs=1e-6)
    assert e.qp_cc([[3, 4]], 5) == 1
    assert e.sdp_cc([1, -1], 2).value == pytest.approx(0.4, abs=1e-6)
    assert e.sdp_cc(np.zeros((3, 2)), 1).upper == pytest.approx(0, abs=1e-6)
    # m of the axes are reached together just when r <= 1/√m.
    assert [e.qp_cc(np.eye(5), r) for r in (0.44, 0.5, 0.51, 0.71, 1.01)] == [5, 4, 3, 1, 0]


@pytest.mark.slow
@given(SMALL_TABLES, RADII, st.floats(-1e6, 1e6))
def test_degenerate_tables_are_solved_and_one_bucket_moves_the_value_by_at_most_one(Z, r, other):
    found = e.sdp_cc(Z, r, certify=True)
    assert found.upper - found.value <= 1e-4
    assert e.qp_cc(Z, r) <= found.bound <= found.value + 1e-3
    assert e.sdp_cc(Z, 1.5 * r).value <= found.upper + 1e-9
    Z[0] = other
    assert abs(e.sdp_cc(Z, r).value - found.value) <= 1 + 1e-4


@pytest.mark.parametrize("seed", range(8))
def test_the_three_exact_methods_agree(seed):
    Z, r = gaussian(14, 2, seed) + 0.3, 0.2 + 0.15 * seed
    angles = np.linspace(0, 2 * np.pi, 20_000)
    swept = (Z @ [np.cos(angles), np.sin(angles)] >= r).sum(axis=0).max()
    assert e.qp_cc(Z, r) == e.qp_cc(Z @ rotation(4)[:2], r) == swept
    assert e.qp_cc(Z[:, :1], r) == e.qp_cc(Z * [1, 0], r)


def test_the_system_holds_just_for_the_buckets_that_a_direction_reaches():
    system = e.qp_cc_system([[2, 0], [2, 2], [-1, 0]], 1.2)
    assert system.satisfied_by(b=[1, 1, 0], v=[0.6, 0.8])
    assert system.violated_by(b=[1, 1, 1], v=[0.6, 0.8]) == ["beyond"]


def test_a_spectral_centre_is_a_combinatorial_centre():
    Z = gaussian(40, 5)
    Z[:4] += 100
    top = np.linalg.eigvalsh(Z[4:].T @ Z[4:])[-1]
    assert 4 < e.sdp_cc(Z, 5).upper <= 4 + top / 25


@pytest.mark.slow
def test_the_certificate_bounds_the_count_from_the_declared_system():
    Z = gaussian(100, 20)
    found = e.sdp_cc(Z, 2, certify=True)
    count, system = sos.vector("b", 100).sum(), e.qp_cc_system(Z, 2)
    theorem = sos.verify(found.certificate, claim=count <= found.bound, given=system)
    assert (theorem.degree, theorem.putinar) == (2, True)
    assert found.value <= found.bound <= found.value + 1e-4
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(found.certificate, claim=count <= found.bound - Fraction(1, 100), given=system)
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(found.certificate, claim=count <= found.bound, given=e.qp_cc_system(Z, 1.9))


def test_a_solution_of_high_rank_closes_its_gap():
    found = e.sdp_cc(np.vstack([np.eye(40), -np.eye(40)]), 0.2)
    assert found.value == pytest.approx(80 / (1 + 40 * 0.2**2), abs=1e-4)
    assert found.upper - found.value < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(("bad", "ratio"), [(0, 1.1), (10, 0.9)])
def test_the_descent_against_the_geometric_median_of_means(bad, ratio):
    errors = []
    for seed in range(4):
        Y = e.bucket_means(student(1000, 20, seed), 50)
        Y[:bad] += 5
        errors.append([norm(e.descent_mean(Y, buckets=50).location), norm(e.geometric_median(Y))])
    descent, geometric = np.mean(errors, axis=0)
    assert descent <= ratio * geometric


def test_the_descent_comes_back_from_a_distant_start():
    X = student(2000, 5)
    assert norm(e.descent_mean(X, start=100).location) < 0.15
    assert e.descent_mean(X, start=100, rounds=0).location == pytest.approx(np.full(5, 100))


def test_the_descent_stops_where_most_buckets_coincide():
    Y = np.vstack([np.full((6, 3), 0.7), gaussian(4, 3)])
    found = e.descent_mean(Y, buckets=10, certify=True)
    assert found.location == pytest.approx([0.7] * 3, abs=1e-9)
    assert sos.verify(found.certificate, data=Y).subject["most_beyond"] <= 4
