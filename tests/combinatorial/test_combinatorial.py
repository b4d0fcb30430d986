"""Each system is compared, at every point of its cube, with what it is to express."""

from fractions import Fraction
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

import sosproof as sos
from sosproof import combinatorial as c

GRAPHS = {
    "cycle": nx.cycle_graph(5),
    "grid": nx.grid_2d_graph(2, 2),
    "odd labels": nx.Graph([("New York", -1), (-1, 2.5), (2.5, frozenset("ab")), (-1, "x+1")]),
    "loop": nx.Graph([(0, 0), (0, 1), (1, 2), (0, 2)]),
    "parallel": nx.MultiGraph([(0, 1), (1, 0), (1, 2), (2, 2)]),
    "isolated": nx.disjoint_union(nx.path_graph(2), nx.empty_graph(2)),
    "empty": nx.Graph(),
}
each_graph = pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)


def solutions(system, values=(0, 1)):
    names, relations = system.variables, list(system)
    points = (dict(zip(names, v, strict=True)) for v in product(values, repeat=len(names)))
    return [x for x in points if all(r.holds_at(x) for r in relations)]


def subsets(things):
    return [set(s) for k in range(len(things) + 1) for s in combinations(things, k)]


def attained(problem, values=(0, 1)):
    return sorted(problem.objective.at(x) for x in solutions(problem.system, values))


@each_graph
def test_cuts(graph):
    cuts = (sum((u in s) != (v in s) for u, v in graph.edges()) for s in subsets(graph))
    assert attained(c.max_cut(graph), (-1, 1)) == sorted(cuts)


@each_graph
def test_stable_sets_and_cliques(graph):
    stable = [s for s in subsets(graph) if not graph.subgraph(s).number_of_edges()]
    full = [s for s in subsets(graph) if all(graph.has_edge(*e) for e in combinations(s, 2))]
    assert attained(c.stable_set(graph)) == list(map(len, stable))
    assert attained(c.clique(graph)) == list(map(len, full))


@each_graph
def test_colourings(graph):
    every = (dict(zip(graph, v, strict=True)) for v in product(range(2), repeat=len(graph)))
    proper = sum(all(colour[u] != colour[v] for u, v in graph.edges()) for colour in every)
    assert len(solutions(c.colouring(graph, 2))) == proper


@each_graph
def test_tseitin_counts_the_cycle_space(graph):
    parts = list(nx.connected_components(graph))
    cycles = graph.number_of_edges() - len(graph) + len(parts)
    for odd in subsets(graph):
        is_even = all(len(odd & part) % 2 == 0 for part in parts)
        assert len(solutions(c.tseitin(graph, odd), (-1, 1))) == is_even * 2**cycles


def test_weights():
    graph = nx.Graph([(0, 1, {"weight": 0.1}), (1, 2, {"weight": np.int64(-2)}), (0, 2)])
    assert sos.maximize(*c.max_cut(graph)).lower_bound == Fraction(11, 10)
    assert max(attained(c.max_cut(graph, None), (-1, 1))) == 2
    graph.nodes[1]["price"] = 7
    assert max(attained(c.stable_set(graph, "price"))) == 7
    assert max(attained(c.clique(graph, "price"))) == 9


def test_names_do_not_depend_on_how_a_graph_was_built():
    one, other = nx.Graph([(10, 9), (9, 1)]), nx.Graph([(1, 9), (9, 10)])
    assert set(c.tseitin(one, [9])) == set(c.tseitin(other, [9]))
    assert c.tseitin(one, name="e").variables == ["e[1,9]", "e[9,10]"]
    assert c.colouring(nx.grid_2d_graph(1, 2), 1).variables == ["x[0,0,0]", "x[0,1,0]"]


def test_odd_labels_survive_a_file(tmp_path):
    size, system = c.stable_set(GRAPHS["odd labels"])
    sos.prove(size <= 3, system).certificate.save(tmp_path / "proof.json")
    assert sos.verify(tmp_path / "proof.json", size <= 3, system).kind == "proof"
    assert sos.prove(size <= 2, system).status == "disproved"


def test_counting():
    assert len(solutions(c.knapsack(5, 2))) == 10
    assert solutions(c.knapsack(np.array([3, 5, 7]), 10)) == [{"x[0]": 1, "x[1]": 0, "x[2]": 1}]
    assert not solutions(c.knapsack(5, 2.5))
    sizes = [(2, 3), (3, 3), (3, 2), (1, 0)]
    assert [len(solutions(c.pigeonhole(*size))) for size in sizes] == [6, 6, 0, 0]


def test_xor():
    system = c.xor([(["a", "b", "c"], -1), (["a", "d", "d"], 1)], name="s")
    assert list(system["parities"]) == [
        sos.relation("s[a]*s[b]*s[c] = -1"),
        sos.relation("s[a] = 1"),
    ]
    assert len(solutions(system, (-1, 1))) == 4


@pytest.mark.parametrize("linear", [False, True])
def test_clauses(linear):
    rng = np.random.default_rng(0)
    for _ in range(20):  # with repeated and opposite literals
        clauses = (rng.integers(1, 5, (6, 3)) * rng.choice([-1, 1], (6, 3))).tolist()
        models = [
            {f"x[{i}]": value for i, value in enumerate(v, 1)}
            for v in product((0, 1), repeat=5)
            if all(any(v[abs(i) - 1] == (i > 0) for i in clause) for clause in clauses)
        ]
        assert solutions(c.cnf(clauses, 5, linear=linear)) == models
    assert not solutions(c.cnf([[1], []], linear=linear))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: c.max_cut(nx.DiGraph([(0, 1)])), "directed"),
        (lambda: c.clique([(0, 1)]), "networkx graph, not list"),
        (lambda: c.stable_set(nx.Graph([(1, "1")])), "1 and '1' would both"),
        (lambda: c.tseitin(nx.Graph([("a,b", "c"), ("a", "b,c")])), "would both"),
        (lambda: c.clique(nx.Graph([("a\nb", 0)])), "label cannot be"),
        (lambda: c.max_cut(nx.Graph([(0, 1, {"weight": "heavy"})])), r"weight of \(0, 1\)"),
        (lambda: c.knapsack([1, float("nan")], 1), "finite"),
        (lambda: c.knapsack(2.5, 5), "items must be a whole"),
        (lambda: c.knapsack(2, 1, name="a b"), "name must be"),
        (lambda: c.colouring(nx.path_graph(2), -1), "colours"),
        (lambda: c.tseitin(nx.path_graph(2), [7]), "7, which is no node"),
        (lambda: c.tseitin(nx.path_graph(2), {0: 1, 1: 0}), "list the odd nodes"),
        (lambda: c.tseitin(nx.path_graph(3), [1, 0, 0]), "each once"),
        (lambda: c.xor([((1, 2), 0)]), "1 or -1"),
        (lambda: c.xor([(1, 2, 3)]), "expected a pair"),
        (lambda: c.cnf([1, 2]), "a clause must be a list"),
        (lambda: c.cnf([[1, 0]]), "other than 0"),
        (lambda: c.cnf([range(1, 41)]), "linear=True"),
        (lambda: c.cnf([], 10**12), "limit"),
        (lambda: c.knapsack(10**12, 1), "limit"),
        (lambda: c.pigeonhole(10**6, 10**6), "limit"),
        (lambda: c.clique(nx.empty_graph(1_000)), "limit"),
        (lambda: c.colouring(nx.path_graph(2), 10**9), "limit"),
    ],
)
def test_bad_input(build, cause):
    with pytest.raises(sos.InputError, match=cause):
        build()
