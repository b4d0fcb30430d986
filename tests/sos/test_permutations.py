"""Permutation symmetry. A user's generators force it on problems that are small."""

import random
from fractions import Fraction as F
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest
from groups import (
    GROUPS,
    KINDS,
    mapping,
    members,
    orbit,
    problem,
    random_polynomial,
    signed_permutations,
)

import sosproof as sos
from sosproof import combinatorial
from sosproof.sdp.decomposition import Decomposition
from sosproof.search import shortening
from sosproof.search.attempts import Attempt
from sosproof.sos import automorphisms, faces
from sosproof.sos.monomials import MonomialIndex

x = sos.vector("x", 4)
TURN = [(x, np.roll(x, 1))]


@pytest.fixture
def splits(monkeypatch):
    """The sides of each split program. No search may fall back on the plain one."""
    sides, back = [], Decomposition.back

    def recorded(self, solution):
        sides.append(self.sdp.sides)
        return back(self, solution)

    monkeypatch.setenv("SOSPROOF_IN_PROCESS", "1")
    monkeypatch.setattr(Decomposition, "back", recorded)
    monkeypatch.setattr(shortening, "MAX_SIDE", 0)
    monkeypatch.setattr(Attempt, "without_symmetry", lambda _: pytest.fail("it fell back"))
    return sides


# Each group meets a third of the kinds.
PAIRS = [(g, k) for i, g in enumerate(GROUPS) for k in KINDS[i % 3 :: 3]]


@pytest.mark.parametrize(("group", "kind"), PAIRS)
def test_a_group_changes_no_bound(group, kind, splits):
    f, given, generators, degree = problem(group, kind, 0)
    plain = sos.minimize(f, given, degree, symmetry=False).lower_bound
    assert not splits
    bound = sos.minimize(f, given, degree, symmetry=generators).lower_bound
    assert splits
    assert float(bound) == pytest.approx(float(plain), rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(("group", "kind"), [p for p in PAIRS if p[1] not in ("free", "scaled")])
def test_relaxations_agree_and_their_values_are_proved(group, kind, splits):
    f, given, generators, degree = problem(group, kind, 1)
    plain, value = (
        sos.System(given).relax(degree, symmetry=each).solve(minimize=f)(f)
        for each in (False, generators)
    )
    assert splits
    assert value == pytest.approx(plain, rel=1e-5, abs=1e-5)
    below = F(round(100 * value) - 2, 100)
    assert sos.prove(f > below, given, degree + len(kind) % 2, symmetry=generators)
    assert not sos.prove(f >= below + F(1, 20), given, degree, symmetry=generators)


@pytest.mark.parametrize("group", ["cyclic 3", "cube", "quaternion", "a swap"])
def test_a_proof_that_is_shortened_stays_valid(group):
    f, given, generators, degree = problem(group, "box", 0)
    below = F(round(100 * sos.minimize(f, given, degree).lower_bound) - 2, 100)
    assert sos.prove(f >= below, given, degree, symmetry=generators)


@pytest.mark.parametrize("solver", ["clarabel", "interior", "scs"])
def test_a_named_solver_takes_the_small_blocks(solver, splits):
    cut, signs = combinatorial.max_cut(nx.cycle_graph(5))
    y = sos.vector("x", 5)
    found = sos.maximize(cut, signs, 2, solver=solver, symmetry=[(y, np.roll(y, 1))])
    assert float(found.upper_bound) == pytest.approx(2.5 * (1 + np.cos(np.pi / 5)), rel=1e-3)
    assert max(splits[0]) == 1


def test_find_with_generators(splits):
    (c,) = sos.vector("c", 1)
    claims = [x.sum() ** 4 <= c * (x**4).sum(), c <= 100]
    found = sos.find(claims, unknowns=c, minimize=c, symmetry=TURN)
    assert splits
    assert 64 <= found.objective < 64.001


def test_find_with_permuted_strict_hypotheses(splits):
    f, given, generators, degree = problem("wreath", "strict", 0)
    (c,) = sos.vector("c", 1)
    plain, found = (
        sos.find(f >= c, given, unknowns=c, maximize=c, degree=degree, symmetry=each).objective
        for each in (False, generators)
    )
    assert float(found) == pytest.approx(float(plain), rel=1e-5)


@pytest.mark.parametrize("objective", [x[0], sos.frobenius(x[:2])], ids=["linear", "norm"])
def test_an_objective_that_the_group_does_not_keep(objective):
    relaxation = sos.System(x * x == x, x.sum() == 2).relax(2, symmetry=TURN)
    assert relaxation.solve(minimize=objective)(x[0]) == pytest.approx(0, abs=1e-3)


def test_cases_that_the_group_does_not_keep():
    given = [x * x == x, x.sum() == 2]
    pairs = sos.total(a * b for a, b in combinations(x, 2))
    assert sos.prove(pairs <= 1, given, cases=[x[0]], symmetry=TURN)
    assert sos.prove(pairs <= F(9, 10), given, cases=[x[0]], symmetry=TURN).status == "disproved"


@pytest.mark.parametrize("n", [5, pytest.param(7, marks=pytest.mark.slow)])
def test_mantels_theorem_is_tight(n, splits):
    e = dict(zip(combinations(range(n), 2), sos.vector("e", n * (n - 1) // 2), strict=True))
    given = [v * v == v for v in e.values()]
    given += [e[a, b] * e[a, c] * e[b, c] == 0 for a, b, c in combinations(range(n), 3)]
    generators = [
        (list(e.values()), [e[tuple(sorted((g[a], g[b])))] for a, b in e])
        for g in ([*range(1, n), 0], [1, 0, *range(2, n)])
    ]
    edges = sos.total(e.values())
    assert sos.prove(edges <= n * n // 4, given, 6 if n == 5 else 4, symmetry=generators)
    assert splits


@pytest.mark.slow
def test_a_tight_bisection(splits):
    cut, signs = combinatorial.max_cut(nx.dodecahedral_graph())
    given = signs + (sos.vector("x", 20).sum() == 0)
    assert sos.prove(cut >= 6, given, 4)
    assert splits


def test_a_group_is_detected_unless_that_is_turned_off(splits):
    cut, signs = combinatorial.max_cut(nx.complete_graph(13))
    assert sos.prove(cut <= 43, signs, 4, symmetry=False)
    assert not splits
    assert sos.prove(cut <= 43, signs, 4)
    assert max(splits[0]) <= 3


def test_the_other_entry_points_take_a_group(splits):
    claim, given = x.sum() <= 3, [x * x == x, x * np.roll(x, 1) == 0]
    assert sos.least_degree(given, claim=claim, symmetry=TURN).degree == 2
    assert splits
    splits.clear()
    assert all(sos.Batch([claim], given, symmetry=TURN).run(n_jobs=1).values())
    assert splits


def test_the_command_can_turn_it_off(command):
    assert command("prove", "x^2 + y^2 >= 2*x*y", "--no-symmetry").stdout.startswith("proved")


def test_a_denominator_too_large_for_any_one_fraction():
    values = np.array([5 / 13056, 257 / 1057536, 1 / 36, 253 / 117504, 5 / 11016]) + 1e-15
    assert faces._common_denominator(values, 1e-13) == 1057536
    assert faces._common_denominator(np.sqrt([2, 3, 5]), 1e-13) is None


@pytest.mark.parametrize("seed", range(40))
def test_detection_agrees_with_brute_force(seed):
    rng, y = random.Random(seed), list(sos.vector("x", 3))
    every = list(signed_permutations(3))
    planted = rng.sample(every, rng.randint(1, 2)) if seed % 4 else [(1, 2, 3)]
    f = sos.total(orbit(random_polynomial(rng, y, 4, 3), planted)) + sos.total(t**6 for t in y)
    images = dict.fromkeys(p >= 0 for p in orbit(random_polynomial(rng, y, 2, 2), planted))
    given = list(images) if seed % 2 else []
    kept = {
        g
        for g in every
        if f.substitute(mapping(g)).same(f)
        and {r.substitute(mapping(g)) for r in given} == set(given)
    }
    names, coloured = [f"x[{i}]" for i in range(3)], automorphisms.coloured([f], given)
    found = [
        tuple((1 + names.index(g.images.get(v, v))) * g.signs.get(v, 1) for v in names)
        for g in automorphisms.automorphisms(coloured, given, names)
    ]
    generated = members([(1, 2, 3), *found])
    assert kept.issuperset(generated)
    # Changes of sign alone are left to another reduction.
    orders = {tuple(map(abs, g)) for g in kept}
    assert {tuple(map(abs, g)) for g in generated} == orders
    orbits = {frozenset(g[i] for g in orders) for i in range(3)}
    assert max(automorphisms.least_orbits(coloured, MonomialIndex(names, {}))) <= len(orbits)


@pytest.mark.parametrize(
    ("symmetry", "cause"),
    [
        (3, "takes True, False or generators"),
        (None, "takes True, False or generators"),
        ("x[0]", "generators such as"),
        ([(x, x, x)], "generators such as"),
        ([{"x[0]": "x[1]"}], "no permutation"),
        ([{"x[0]": "y", "y": "x[0]"}], "not a variable of the problem"),
        ([{"x[0]": "2*x[1]", "x[1]": "x[0]"}], "not a variable of the problem"),
        ([(x, x[:3])], "4 variables but 3 images"),
        ([([x[0], x[0]], [x[1], x[2]])], "two images"),
        ([(x, x[::-1]), {"x[0]": "x[1]", "x[1]": "x[0]"}], "generator 2 is no symmetry"),
        ([(x, -x)], "does not keep x"),
    ],
)
def test_bad_generators_are_refused(symmetry, cause):
    path = sos.total(a * b for a, b in pairwise(x))
    with pytest.raises(sos.InputError, match=cause):
        sos.prove(path >= 0, x >= 0, symmetry=symmetry)


@pytest.mark.parametrize("symmetry", [[], [{}], {"a": "b", "b": "a"}, [{"a": "-b", "b": "-a"}]])
def test_ways_to_write_a_group(symmetry):
    assert sos.prove("a^4 + b^4 + 1 >= 2*a*b", symmetry=symmetry)
    assert sos.prove("a^4 + b^4 + 1 >= 3*a*b", symmetry=symmetry).status == "disproved"
