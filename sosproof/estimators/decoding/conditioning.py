"""The tree of pseudoexpectations that conditioning on one sample after another gives."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sosproof._arrays import Floats
from sosproof.errors import Infeasible, SolverError
from sosproof.estimators.decoding.programs import DecodingSDP
from sosproof.estimators.decoding.trace import Path, Round, Source
from sosproof.moments.expectation import Pseudoexpectation

DECIDED = 1e-4  # a sample with Ẽ[w] this near 0 or 1 is not conditioned on
MAX_DEPTH = 30


def selection_probabilities(program: DecodingSDP, pE: Pseudoexpectation, v: Floats) -> Floats:
    """S_v of Lemma 3.3: each sample's share of the fit's pseudovariance in the direction v.

    Parameters
    ----------
    program : RobustRegressionSDP or RobustMeanSDP
    pE : Pseudoexpectation
    v : ndarray of shape (d,)

    Returns
    -------
    ndarray of shape (n,)
    """
    p = pE(program.w)
    shares = _undecided(p) * p * (1 - p) * (program.influences(pE(program.x)) @ v) ** 2
    return np.asarray(shares / (shares.sum() or 1))


@dataclass(frozen=True, eq=False)
class Node:
    pE: Pseudoexpectation
    round: Round


class Tree:
    """Nodes are made on demand and recorded in `trace`. A leaf has variance at most `enough`."""

    def __init__(
        self, program: DecodingSDP, pE: Pseudoexpectation | None, enough: float, solve_again: bool
    ) -> None:
        self.program, self.enough, self.solve_again = program, enough, solve_again
        self.nodes: dict[Path, Node | None] = {}
        self.trace: list[Round] = []
        how = Source.SOLVED if pE is None else Source.GIVEN
        self.root = self._add(program.solve() if pE is None else pE, how, (), 1)

    def choose(self, node: Node, rng: np.random.Generator | None) -> int | None:
        """A sample drawn from S_v, or else the one that lowers the total variance most.

        At a leaf there is none.
        """
        r, w, x = node.round, self.program.w, self.program.x
        if r.weights is None or r.variance <= self.enough or len(r.path) >= MAX_DEPTH:
            return None
        if not (self.solve_again or node.pE.degree >= 4):
            return None
        assert r.covariance is not None
        top = np.linalg.eigh(r.covariance)[1][:, -1]
        if not (shares := selection_probabilities(self.program, node.pE, top)).any():
            return None
        if rng is not None:
            return int(rng.choice(len(w), p=shares))
        gains = (node.pE.cov(w, x) ** 2).sum(axis=1) * _undecided(r.weights)
        gains /= np.maximum(r.weights * (1 - r.weights), DECIDED / 2)
        # A sparse Ẽ can overstate the gain of a sample that says nothing about x.
        return int(np.argmax(gains * shares if node.pE.cliques else gains))

    def chance(self, node: Node, j: int, b: int) -> float:
        return float(node.pE(self.program.w[j] if b else 1 - self.program.w[j]))

    def child(self, node: Node, j: int, b: int) -> Node | None:
        """Given wⱼ = b, or None if that is infeasible."""
        path = (*node.round.path, (j, b))
        if path not in self.nodes:
            self.nodes[path] = self._child(node, path)
        return self.nodes[path]

    def _child(self, node: Node, path: Path) -> Node | None:
        (j, b), w, x = path[-1], self.program.w, self.program.x
        probability = node.round.probability * self.chance(node, j, b)
        given = node.pE.condition(w[j] if b else 1 - w[j]) if node.pE.degree >= 4 else None
        if given is not None:
            # A sparse Ẽ ties x to a sample that is selected, but to nothing if it is not.
            narrow = b and np.linalg.eigvalsh(given.cov(x))[-1] <= self.enough
            if narrow or not self.solve_again or given.holds(np.outer(w, x)):
                return self._add(given, Source.CONDITIONED, path, probability)
        # Without `near`, the new solution would lose most of the reduction in variance.
        try:
            solved = self.program.solve(dict(path), near=given)
        except SolverError as error:
            how = Source.INFEASIBLE if isinstance(error, Infeasible) else Source.FAILED
            self.trace.append(Round(how, self.program.rho, path, probability))
            if how is Source.INFEASIBLE or given is None:
                return None
            return self._add(given, Source.CONDITIONED, path, probability)
        return self._add(solved, Source.SOLVED_AGAIN, path, probability)

    def _add(self, pE: Pseudoexpectation, how: Source, path: Path, probability: float) -> Node:
        self.trace.append(described(self.program, pE, how, path, probability))
        return Node(pE, self.trace[-1])


def described(
    program: DecodingSDP,
    pE: Pseudoexpectation,
    how: Source,
    path: Path = (),
    probability: float = 1,
) -> Round:
    w, x = program.w, program.x
    weights = pE(w) if pE.holds(w) else None
    return Round(how, program.rho, path, probability, pE(x), pE.cov(x), weights)


def _undecided(p: Floats) -> Floats:
    return np.asarray(np.minimum(p, 1 - p) > DECIDED, dtype=float)
