"""The normal form keeps a sum's value, and ignores its names and its order."""

import random
from fractions import Fraction
from itertools import product
from math import prod

import pytest
from flint import fmpq

import sosproof as sos
from sosproof.core.algebra import fraction
from sosproof.core.algebra.sums import components
from sosproof.core.algebra.sums.tensors import atom, summed
from sosproof.core.algebra.sums.unrolling import Unrolling

SHAPES = [("x", "N"), ("v", "d"), ("X", "Nd"), ("T", "NNd"), ("delta", "NN"), ("delta", "dd")]
SHAPES += [("A", "NN")] * 4
INDICES = {"N": [sos.index(i, "N") for i in "ijpq"], "d": [sos.index(k, "d") for k in "kl"]}
EVERY = INDICES["N"] + INDICES["d"]
SEEDS = pytest.mark.parametrize("seed", range(4))


def random_sums(seed, count=100):
    """The atoms of a product, and the indices that it is summed over."""
    rng = random.Random(seed)
    for _ in range(count):
        shapes = rng.choices(SHAPES, k=rng.randint(1, 7))
        atoms = [(name, [rng.choice(INDICES[n]) for n in shape]) for name, shape in shapes]
        yield rng, atoms, [i for i in EVERY if rng.random() < 0.7]


def normal(atoms, bound):
    return summed(prod(atom(*each) for each in atoms), bound)


def entry(name, at):
    if name == "delta":
        return int(at[0] == at[1])
    return random.Random(f"{name}{at}").randint(2, 1000)


@SEEDS
def test_it_keeps_the_value(seed):
    for rng, atoms, bound in random_sums(seed, 50):
        sizes = dict(zip("Nd", rng.choice([(1, 2), (2, 1), (2, 3), (3, 2)]), strict=True))
        place = {i: rng.randrange(sizes[i.size]) for i in EVERY}
        wanted = Fraction()
        for values in product(*(range(sizes[i.size]) for i in bound)):
            here = place | dict(zip(bound, values, strict=True))
            wanted += prod(entry(name, tuple(map(here.get, at))) for name, at in atoms)
        unrolling = Unrolling(sizes, lambda name, at: {(): fmpq(entry(name, at))})
        assert fraction(unrolling.polynomial(normal(atoms, bound), place).constant) == wanted


@SEEDS
def test_it_ignores_bound_names_and_the_order_of_factors_and_sums(seed):
    for rng, atoms, bound in random_sums(seed):
        names = rng.sample(range(100), len(bound))
        new = {i: sos.index(f"z{n}", i.size) for i, n in zip(bound, names, strict=True)}
        other = [(name, [new.get(i, i) for i in at]) for name, at in rng.sample(atoms, len(atoms))]
        p = normal(other, [])
        for i in rng.sample(bound, len(bound)):
            p = summed(p, [new[i]])
        assert p.same(normal(atoms, bound))


@SEEDS
def test_a_relation_ignores_free_names_and_reads_back(seed):
    for rng, atoms, bound in random_sums(seed, 50):
        p = normal(atoms, bound) - normal(atoms[:2], bound[:3]) / sos.size("N")
        new = {
            i: j
            for own in INDICES.values()
            for i, j in zip(own, rng.sample(own, len(own)), strict=True)
        }
        assert {p >= 0} == {p.renamed(new) >= 0} == {sos.relation(str(p >= 0))}


def test_it_tells_the_graphs_on_four_points_apart():
    """There are 218 directed graphs on four unlabelled points (OEIS A000273)."""
    points = INDICES["N"]
    pairs = [("A", (a, b)) for a in points for b in points if a != b]
    marks = [("x", (a,)) for a in points]
    graphs = (
        [*marks, *(pair for pair, is_edge in zip(pairs, edges, strict=True) if is_edge)]
        for edges in product([False, True], repeat=len(pairs))
    )
    assert len({components.summed(graph, points) for graph in graphs}) == 218
