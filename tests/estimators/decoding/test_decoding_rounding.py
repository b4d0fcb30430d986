"""The programs and their roundings. Nothing here is polished."""

import numpy as np
import pytest
from planted_lists import clusters, lines, misses

import sosproof as sos
from sosproof import Pseudoexpectation
from sosproof import constraints as c
from sosproof import estimators as e
from sosproof.estimators.decoding.trace import Rounded


@pytest.fixture(scope="module")
def regression():
    X, y, models = lines(30, 2, 2)
    program = e.RobustRegressionSDP(X, y, 1 / 2, 0.03, 1)
    return program, program.solve(), models


@pytest.fixture(scope="module")
def mean():
    X, centres = clusters(36, 2, 3)
    program = e.RobustMeanSDP(X, 1 / 3, 1.5, 12)
    return program, program.solve(), centres


@pytest.fixture(scope="module")
def mixture():
    X, y, models = lines(18, 2, 3)
    points = [{"w": 1 * (np.arange(18) // 6 == k), "l": model} for k, model in enumerate(models)]
    pE = Pseudoexpectation.from_distribution(points, [0.5, 0.3, 0.2], degree=8)
    return e.RobustRegressionSDP(X, y, 1 / 3, 0.03, 1), pE, models


def test_votes(regression):
    program, pE, models = regression
    cast = e.votes(program, pE)
    assert cast.candidates[7] == pytest.approx(pE.condition(program.w[7])(program.l))
    assert np.median(np.linalg.norm(cast.candidates - np.repeat(models, 15, axis=0), axis=1)) < 0.1
    assert misses([pE(program.l)], models) > 0.5  # the mean alone is of no use
    assert pE.report().worst < 1e-5


@pytest.mark.slow
def test_algorithm_2(regression):
    program, pE, models = regression
    rounded = e.round_by_conditioning(program, pE)
    assert misses(rounded.candidates, models) < 0.1
    assert rounded.trace[0].variance > 0.4 > program.beta / 8 > rounded.trace[-1].variance
    assert {"given", "conditioned", "solved again"} == {step.how for step in rounded.trace}


@pytest.mark.slow
def test_the_deterministic_tree(regression):
    program, pE, models = regression
    listed = e.extract_list(e.round_tree(program, pE), 1 / 4, 1 / 8)
    assert misses(listed.candidates, models) < 0.1
    assert listed.weights == pytest.approx([0.5, 0.5], abs=0.1)
    assert "solved again" in repr(listed.trace)


@pytest.mark.slow
def test_algorithm_3(regression):
    program, pE, models = regression
    listed = e.list_decode_regression(program, pE)
    assert len(listed.candidates) == 2
    assert misses(listed.candidates, models) < 0.04
    assert sorted({step.rho for step in listed.trace}) == [1 / 8, 1 / 4, 1 / 2, 1]


@pytest.mark.slow
def test_contraction_prunes_a_candidate_that_fits_nothing(regression):
    program, _, models = regression
    program.resolution, before = 0.3, program.resolution
    points = [{"w": [k] * 15 + [1 - k] * 15, "l": l} for k, l in enumerate([[0, -0.9], models[0]])]
    listed = e.list_decode_regression(program, Pseudoexpectation.from_distribution(points))
    program.resolution = before
    assert listed.candidates == pytest.approx(models[:1], abs=0.05)
    assert [step.how for step in listed.trace].count("infeasible") == 1


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_a_true_mixture_rounds_to_its_own_points_with_no_solver(mixture, seed):
    program, pE, models = mixture
    leaves = e.round_tree(program, pE, random_state=seed)
    order = np.argsort(-leaves.weights)
    assert leaves.candidates[order] == pytest.approx(models)
    assert leaves.weights[order] == pytest.approx([0.5, 0.3, 0.2])
    assert {step.how for step in leaves.trace} == {"given", "conditioned"}
    assert leaves.trace[0].weights == pytest.approx(np.repeat([0.5, 0.3, 0.2], 6))


def test_algorithm_2_reaches_each_point_as_often_as_it_weighs(mixture):
    program, pE, models = mixture
    rounded = e.round_by_conditioning(program, pE, runs=300)
    listed = e.extract_list(rounded, 1e-6, 0)
    assert listed.candidates == pytest.approx(models)
    assert listed.weights == pytest.approx([0.5, 0.3, 0.2], abs=0.07)


def test_without_solving_again_a_star_is_conditioned_once(regression):
    trace = e.round_tree(*regression[:2], eta=1e-9, solve_again=False).trace
    assert [step.how for step in trace] == ["given", "conditioned", "conditioned"]


@pytest.mark.slow
def test_mean_roundings(mean):
    program, pE, centres = mean
    assert misses(e.mean_preprocessing(program, pE).candidates, centres) < 1
    assert misses(e.round_tree(program, pE, eta=0.01, random_state=0).candidates, centres) < 1.5
    assert misses(e.list_decode_mean(program, pE).candidates, centres) < 1.5
    assert misses([pE(program.mu)], centres) > 4


def test_extract_list():
    points = np.array([[0.0], [0.2], [0.4], [3], [3.1], [9]])
    listed = e.extract_list(Rounded(points, np.array([1, 1, 1, 3, 1, 0.5])), 0.25, 1)
    assert listed.candidates.ravel() == pytest.approx([3.025, 0.2])
    assert listed.weights == pytest.approx([4, 3])
    assert e.extract_list(Rounded(points[:0], np.zeros(0)), 1, 0).candidates.shape == (0, 1)


@pytest.mark.slow
def test_one_changed_constraint_runs_through_the_rest(regression):
    program, _, models = regression
    positive = program.replace(sign=program.l[0] >= 0)
    assert e.round_tree(positive).candidates == pytest.approx(models[:1], abs=0.05)
    band = program.w * (0.08**2 - (program.y - program.X @ program.l) ** 2) >= 0
    banded = program.replace(noise=band, l2_minimization=None)
    assert list(banded.system.constraints) == ["booleanity", "cardinality", "scaling", "noise"]
    assert misses(e.round_tree(banded).candidates, models) < 0.1
    with pytest.raises(sos.Infeasible):
        program.replace(scaling=c.scaling(program.l, 0.2)).solve()


def test_the_programs_as_printed_run_on_a_few_samples():
    X = np.array([1, -1.2, 0.7, -1, 1.1, 0.9])
    y = X * np.repeat([0.8, -0.5], 3) + 0.01 * np.array([1, 1, -1, 0, 1, -1])
    program = e.RobustRegressionSDP.as_printed(X, y, 1 / 2, 0.03, 1, epsilon=0.3)
    degrees = {name: part.degree for name, part in program.system.constraints.items()}
    assert (degrees["noise_l4"], degrees["l2_minimization"]) == (5, 4)
    leaves = e.round_tree(program)
    assert misses(leaves.candidates, [[0.8], [-0.5]]) < 0.05
    assert "solved again" not in {step.how for step in leaves.trace}

    program = e.RobustMeanSDP.as_printed([-5, -4, -3, 3, 4, 5], 1 / 2, 6, epsilon=0.2)
    assert misses(e.mean_preprocessing(program).candidates, [[-4], [4]]) < 0.7
