"""Hypothesis strategies for exact algebra."""

from hypothesis import strategies as st

from sosproof.core.algebra import collect, rational

NAMES = ("x", "y", "z")

numbers = st.fractions(-9, 9, max_denominator=10).map(rational)


def polynomials(names=NAMES, degree=3, terms=5):
    monomials = st.lists(st.sampled_from(names), max_size=degree).map(lambda m: tuple(sorted(m)))
    return st.lists(st.tuples(monomials, numbers), max_size=terms).map(collect)


def points(names=NAMES):
    return st.fixed_dictionaries(dict.fromkeys(names, numbers))
