"""Cliques and degrees by group: what they keep, and that their programs round to proofs."""

from collections import Counter
from itertools import combinations, combinations_with_replacement, pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sosproof as sos
from sosproof import constraints as c
from sosproof.moments.cliques import chordal_cliques
from sosproof.sos.basis import MonomialBasis
from sosproof.sos.monomials import DegreeBounds


@given(
    st.integers(0, 5),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2)), max_size=4),
    st.tuples(st.integers(0, 3), st.integers(0, 3)),
)
def test_degree_bounds_list_their_monomials(degree, variables, rooms):
    caps, groups = (tuple(v[k] for v in variables) for k in (0, 1))
    expected = [
        tuple(x + 1 for x in m)
        for k in range(degree + 1)
        for m in combinations_with_replacement(range(len(caps)), k)
        if all(m.count(x) <= caps[x] for x in m)
        and all(sum(groups[x] == g for x in m) <= room for g, room in enumerate(rooms))
    ]
    bounds = DegreeBounds(degree, caps, groups, rooms)
    assert [tuple(filter(None, row)) for row in bounds.rows().tolist()] == expected
    assert bounds.count() == len(expected)


@given(st.lists(st.sets(st.sampled_from("abcdefghi"), min_size=1, max_size=3), min_size=1))
def test_chordal_cliques(groups):
    cliques = chordal_cliques(groups)
    graph = nx.Graph(edge for clique in cliques for edge in combinations(clique, 2))
    graph.add_nodes_from(set().union(*groups))
    assert nx.is_chordal(graph)
    assert set(cliques) == set(map(frozenset, nx.find_cliques(graph)))
    assert all(any(group <= clique for clique in cliques) for group in groups)


@pytest.fixture
def star():
    w, l = sos.vector("w", 5), sos.vector("l", 2)
    return w, l, sos.System(c.booleanity(w), c.cardinality(w, 2), c.scaling(l, 1))


def test_the_star_holds_each_w_times_the_monomials_of_l(star):
    w, l, system = star
    relaxation = system.relax(degree_in={"l": 4}, cliques="star")
    assert Counter(relaxation.size.sides) == {6: 10, 3: 10}
    assert relaxation.size.moments == 15 * 6
    listed = system.relax(degree_in={tuple(l): 4}, cliques=[[l, w_i] for w_i in w])
    assert listed.size == relaxation.size
    pE = relaxation.solve(minimize=sos.frobenius(w))
    assert pE(w) == pytest.approx([0.4] * 5, abs=1e-4)
    assert pE((w.sum() - 2) * l[0] ** 4) == pytest.approx(0, abs=1e-7)
    for missing in (w[0] * w[1], l[0] ** 5):
        with pytest.raises(sos.InputError, match="does not hold"):
            pE(missing)


@pytest.mark.parametrize("solver", ["interior", "clarabel", "scs"])
def test_a_spanning_equation_is_multiplied_by_the_shared_variables(star, solver):
    w, l, system = star
    # The value is −2 only if Σ Ẽ[wᵢ l₀²] = 2 Ẽ[l₀²]; without that it would be −5.
    f = -w.sum() * l[0] ** 2
    pE = system.relax(degree_in={"l": 2}, cliques="star").solve(f, solver)
    assert pE(f) == pytest.approx(-2, abs=1e-5)


def test_a_polynomial_adds_to_the_frobenius_objective(star):
    w, _, system = star
    pE = system.relax(degree_in={"l": 2}, cliques="star").solve(sos.frobenius(w) + w[0] / 2)
    assert pE(w) == pytest.approx([0.2, 0.45, 0.45, 0.45, 0.45], abs=1e-4)  # 2p + 1/2 = 2q


def test_a_star_program_rounds_to_a_proof(star):
    w, l, system = star
    options = {"degree_in": {"l": 2}, "cliques": "star"}
    f = (w @ [1, 2, 3, 4, 5]) * l[0]  # at most 4 + 5
    assert sos.prove(f <= 9.01, system, **options)
    assert not sos.prove(f <= 8.99, system, **options)


def test_a_chain_with_equations_rounds_to_a_proof():
    x = sos.vector("x", 8)
    system = sos.System(x[:-1] ** 2 + x[1:] ** 2 == 1)
    relaxation = system.relax(4, cliques=pairwise(x))
    f = x[:-1] @ x[1:]  # at most 7/2
    assert sos.prove(f <= 3.51, system, degree=4, cliques=pairwise(x))
    assert not sos.prove(f <= 3.49, system, degree=4, cliques=pairwise(x))
    assert relaxation.solve(-f)(f) == pytest.approx(3.5, abs=1e-6)


def test_a_ball_around_a_chain_keeps_a_constant_multiplier():
    x = sos.vector("x", 6)
    relaxation = sos.System(x @ x <= 1).relax(2, cliques=pairwise(x))
    assert Counter(relaxation.size.sides) == {3: 5, 1: 1}
    f = x[:-1] @ x[1:]
    assert relaxation.solve(f)(f) == pytest.approx(-np.cos(np.pi / 7), abs=1e-6)


def test_fixing_a_boolean_removes_its_other_block(star):
    w, l, system = star
    pE = (system + (w[0] == 1)).relax(degree_in={"l": 2}, cliques="star").solve(sos.frobenius(w))
    assert pE(w) == pytest.approx([1, 0.25, 0.25, 0.25, 0.25], abs=1e-4)
    assert pE(w[0] * l[1] ** 2) == pytest.approx(pE(l[1] ** 2))


def test_a_group_degree_without_cliques(star):
    w, l, system = star
    pE = system.relax(4, degree_in={"l": 2}).solve()
    assert pE(w[0] * w[1] * l[0] ** 2) > 0
    with pytest.raises(sos.InputError, match="does not hold"):
        pE(l[0] ** 3)


def test_a_constraint_that_leaves_the_cliques_is_reported(star):
    w, _, system = star
    with pytest.warns(UserWarning, match="cannot use: pair"):
        sos.System(system, pair=w[0] * w[1] == 0).relax(degree_in={"l": 2}, cliques="star")


def test_a_variable_in_no_clique_gets_its_own():
    basis = MonomialBasis.dense(2, "abc", []).over(["ab", "a"])
    assert set(basis.cliques) == {frozenset("ab"), frozenset("c")}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"degree_in": {"mu": 2}}, "no variable mu"),
        ({"degree_in": 4}, "maps variables"),
        ({"degree_in": {"l": -1}}, "whole number"),
        ({"degree_in": {"l": 2, "l[0]": 2}}, "overlap"),
        ({"cliques": "star"}, "centre"),
        ({"cliques": "tree"}, "lists of variables"),
        ({"cliques": [[0, 1]]}, "no variable 0"),
    ],
)
def test_bad_layouts(star, options, cause):
    with pytest.raises(sos.InputError, match=cause):
        star[2].relax(**options)
