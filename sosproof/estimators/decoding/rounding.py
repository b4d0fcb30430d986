"""Rounds a pseudoexpectation to a short list, as in Raghavendra and Yau (arXiv:1905.04660).

Where conditioning would need moments that are not held, the program is solved again with the
sample fixed. The paper's theorems do not cover that substitute.
"""

import logging
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from sosproof._arrays import Floats
from sosproof.errors import Infeasible, InputError, SolverError
from sosproof.estimators.decoding import inputs
from sosproof.estimators.decoding.conditioning import Node, Tree, described
from sosproof.estimators.decoding.programs import DecodingSDP, RobustMeanSDP
from sosproof.estimators.decoding.steps import Steps, configured
from sosproof.estimators.decoding.trace import Round, Rounded, Source, Trace
from sosproof.estimators.inputs import Seed
from sosproof.moments.expectation import Pseudoexpectation

log = logging.getLogger(__name__)

NOISE = 1e-6  # in Ẽ[w]


def votes(program: DecodingSDP, pE: Pseudoexpectation | None = None) -> Rounded:
    """Each sample's Ẽ[x | wᵢ = 1], weighted by Ẽ[wᵢ] / M. One never selected votes for Ẽ[x].

    Parameters
    ----------
    program : RobustRegressionSDP or RobustMeanSDP
    pE : Pseudoexpectation, optional
        By default the program is solved.

    Returns
    -------
    Rounded
        `candidates`, their `weights`, and the `trace`.
    """
    how = Source.SOLVED if pE is None else Source.GIVEN
    pE = program.solve() if pE is None else pE
    joint, p = pE(np.outer(program.w, program.x)), pE(program.w).clip(0)
    voted = np.where(p[:, None] > NOISE, joint / np.maximum(p, NOISE)[:, None], pE(program.x))
    return Rounded(voted, p / p.sum(), Trace([described(program, pE, how)]))


def extract_list(rounded: Rounded, radius: float, least: float) -> Rounded:
    """ExtractList: repeatedly take the heaviest ball around a candidate, and list its mean.

    Parameters
    ----------
    rounded : Rounded
    radius, least : float
        The radius of the balls, and the least weight of one that is listed.

    Returns
    -------
    Rounded
    """
    points, left = rounded.candidates, rounded.weights.astype(float)
    tree = KDTree(points)
    near = tree.query_ball_tree(tree, inputs.positive("radius", radius))
    found, weights = [], []
    while left.any():
        ball = max(near, key=lambda indices: left[indices].sum())
        if (weight := left[ball].sum()) < least:
            break
        found.append(left[ball] @ points[ball] / weight)
        weights.append(weight)
        left[ball] = 0
    return Rounded(np.reshape(found, (-1, points.shape[1])), np.array(weights), rounded.trace)


def round_by_conditioning(
    program: DecodingSDP,
    pE: Pseudoexpectation | None = None,
    *,
    eta: float | None = None,
    runs: int | None = None,
    solve_again: bool = True,
    random_state: Seed = 0,
) -> Rounded:
    """Algorithm 2: condition on samples drawn from S_v until the variance is at most ηρ².

    Parameters
    ----------
    program, pE
        As for `votes`.
    eta : float, optional
        By default β/8.
    runs : int, optional
        By default 4/β. Each run that meets no infeasible branch gives one candidate.
    solve_again : bool
        Whether to solve again where conditioning would need moments that are not held.
    random_state : int, Generator or None

    Returns
    -------
    Rounded
    """
    tree, rng = _tree(program, pE, eta, solve_again), inputs.generator(random_state)
    runs = ceil(4 / program.beta if runs is None else inputs.positive("runs", runs))
    ends = []
    for _ in range(runs):
        node: Node | None = tree.root
        while node and (j := tree.choose(node, rng)) is not None:
            node = tree.child(node, j, int(rng.random() < tree.chance(node, j, 1)))
        if node:
            ends.append(node.round)
    return replace(_leaves(tree, ends), weights=np.full(len(ends), 1 / runs))


def round_tree(
    program: DecodingSDP,
    pE: Pseudoexpectation | None = None,
    *,
    eta: float | None = None,
    solve_again: bool = True,
    random_state: Seed = None,
) -> Rounded:
    """Condition on both values of each chosen sample, and weigh the leaves by their probability.

    Branches less likely than β/16 are left out.

    Parameters
    ----------
    program, pE, eta, solve_again
        As for `round_by_conditioning`.
    random_state : int or Generator, optional
        With it this is RoundTree, which draws from S_v; without, Appendix A's deterministic tree.

    Returns
    -------
    Rounded
    """
    tree = _tree(program, pE, eta, solve_again)
    rng = None if random_state is None else inputs.generator(random_state)
    leaves, stack = [], [tree.root]
    while stack:
        node = stack.pop()
        if (j := tree.choose(node, rng)) is None:
            leaves.append(node.round)
            continue
        for b in (0, 1):
            likely = node.round.probability * tree.chance(node, j, b) >= program.beta / 16
            if likely and (child := tree.child(node, j, b)):
                stack.append(child)
    return _leaves(tree, leaves)


def list_decode_regression(
    program: DecodingSDP, pE: Pseudoexpectation | None = None, *, eta: float | None = None
) -> Rounded:
    """Algorithm 3: round, halve ρ around each candidate, and repeat until ρ is about σ/β^1.5.

    Parameters
    ----------
    program, pE, eta
        As for `round_by_conditioning`.

    Returns
    -------
    Rounded
    """
    return contract_regression(program, listed_leaves(program, pE, eta=eta), configured(), eta)


def mean_preprocessing(program: RobustMeanSDP, pE: Pseudoexpectation | None = None) -> Rounded:
    """MeanPreprocessing: `extract_list` on the `votes`, with a radius of σ(√d + 1).

    Parameters
    ----------
    program : RobustMeanSDP
    pE : Pseudoexpectation, optional
        By default the program is solved.

    Returns
    -------
    Rounded
    """
    if not isinstance(program, RobustMeanSDP):
        raise InputError("this rounding is for a RobustMeanSDP")
    radius = program.sigma * (len(program.x) ** 0.5 + 1)
    return extract_list(votes(program, pE), radius, program.beta / 4)


def list_decode_mean(
    program: RobustMeanSDP, pE: Pseudoexpectation | None = None, *, random_state: Seed = 0
) -> Rounded:
    """ListDecodeMean: preprocess, and then contract with RoundTree until ρ is about σ/√β.

    Parameters
    ----------
    program, pE
        As for `mean_preprocessing`.
    random_state : int, Generator or None

    Returns
    -------
    Rounded
    """
    rng, listed = inputs.generator(random_state), mean_preprocessing(program, pE)
    return contract_mean(program, listed, configured(), rng)


def listed_leaves(
    program: DecodingSDP, pE: Pseudoexpectation | None = None, **options: Any
) -> Rounded:
    """ExtractList on the leaves of `round_tree`."""
    return extract_list(round_tree(program, pE, **options), program.rho / 4, program.beta / 4)


def contract_regression(
    program: DecodingSDP, listed: Rounded, steps: Steps, eta: float | None = None
) -> Rounded:
    """The rounds of Algorithm 3 that follow its first list."""
    return _contract(program, listed, program.rho / 2, eta, steps)


def contract_mean(
    program: DecodingSDP, listed: Rounded, steps: Steps, rng: np.random.Generator
) -> Rounded:
    """The rounds of ListDecodeMean that follow its preprocessing."""
    return _contract(program, listed, 4 * program.resolution, program.beta / 16, steps, rng)


def _tree(
    program: DecodingSDP, pE: Pseudoexpectation | None, eta: float | None, solve_again: bool
) -> Tree:
    eta = program.beta / 8 if eta is None else inputs.positive("eta", eta)
    return Tree(program, pE, eta * program.rho**2, solve_again)


def _leaves(tree: Tree, leaves: list[Round]) -> Rounded:
    means = np.reshape([leaf.mean for leaf in leaves], (-1, len(tree.program.x)))
    return Rounded(means, np.array([leaf.probability for leaf in leaves]), Trace(tree.trace))


def _around(
    program: DecodingSDP, centre: Floats, rho: float, eta: float | None, seed: int | None
) -> Rounded:
    try:
        return listed_leaves(program.around(centre, rho), eta=eta, random_state=seed)
    except SolverError as error:
        kept = 0 if isinstance(error, Infeasible) else 1  # only an infeasible branch is pruned
        failure = Round(Source.FAILED if kept else Source.INFEASIBLE, rho, mean=centre)
        return Rounded(centre[None][:kept], np.ones(kept), Trace([failure]))


def _contract(
    program: DecodingSDP,
    listed: Rounded,
    rho: float,
    eta: float | None,
    steps: Steps,
    rng: np.random.Generator | None = None,
) -> Rounded:
    trace = list(listed.trace)
    while rho > program.resolution:
        log.info(f"contracting {len(listed.weights)} candidates to a radius of {rho:.2g}")
        points, weights = [listed.candidates[:0]], [listed.weights[:0]]
        # A seed for each centre, so that the list does not depend on where each is solved.
        calls = [
            (program, centre, rho, eta, None if rng is None else rng.integers(2**63))
            for centre in listed.candidates
        ]
        for found, weight in zip(steps.starmap(_around, calls), listed.weights, strict=True):
            points.append(found.candidates)
            weights.append(found.weights * weight)
            trace += found.trace
        # Neighbourhoods overlap, so one model is often found from several centres.
        listed = extract_list(Rounded(np.vstack(points), np.concatenate(weights)), rho / 4, 0)
        rho /= 2
    return replace(listed, trace=Trace(trace))
