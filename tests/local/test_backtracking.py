from itertools import product

import networkx as nx
import numpy as np

import sosproof as sos
from sosproof.combinatorial import cnf, colouring
from sosproof.local.backtracking import two_valued_solution


def test_against_every_point():
    rng, x, outcomes = np.random.default_rng(0), sos.variables("a b c d"), set()
    for _ in range(150):
        values = rng.integers(-2, 3, (4, 2)).tolist()
        given = [(y - a) * (y - b) == 0 for y, (a, b) in zip(x, values, strict=True)]
        for sign in rng.choice(["__eq__", "__ge__", "__gt__"], 3):
            i, j, k, n = rng.integers(0, 4, 4).tolist()
            given.append(getattr(x[i] * x[j] - n * x[k], sign)(int(rng.integers(-1, 2))))
        points = [dict(zip("abcd", v, strict=True)) for v in product(*values)]
        every = [point for point in points if all(g.holds_at(point) for g in given)]
        found = two_valued_solution(given)
        assert found in every if every else found is None
        outcomes.add(bool(every))
    assert outcomes == {False, True}


def test_other_variables_are_left_to_descents():
    for text in ("x^2 = 2", "x^2 = x*y", "x >= 0"):
        assert two_valued_solution([sos.relation(text)]) is None


def test_refute_finds_colourings_and_models():
    colour = sos.refute(colouring(graph := nx.petersen_graph(), 3)).counterexample
    assert not any(
        colour[f"x[{u},{c}]"] * colour[f"x[{v},{c}]"] for u, v in graph.edges for c in "012"
    )
    rng = np.random.default_rng(0)
    planted = rng.choice([-1, 1], 50) * np.arange(1, 51)
    drawn = rng.integers(1, 51, (240, 3)) * rng.choice([-1, 1], (240, 3))
    clauses = [clause for clause in drawn if np.isin(clause, planted).any()]
    model = sos.refute(cnf(clauses)).counterexample
    assert all(any(model[f"x[{abs(i)}]"] == int(i > 0) for i in clause) for clause in clauses)
