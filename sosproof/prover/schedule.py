"""Which degrees to try, and in which layout."""

from collections.abc import Iterator, Sequence

from sosproof.algebra import Hypothesis, Polynomial, Sign, variables_of
from sosproof.compiler import Layout, Size

EXTRA_DEGREES = 10
QUICK_SIDE = 30


def degrees(goal: Polynomial, given: Sequence[Hypothesis], asked: int | None) -> Iterator[int]:
    """The degree asked for, or else each one at which the program grows."""
    if asked is not None:
        yield asked
        return
    top = max(thing.degree for thing in (goal, *given)) + (EXTRA_DEGREES if given else 0)
    for degree in range(goal.degree, top + 1):
        usable = [g for g in given if g.degree <= degree]
        grows = any(g.sign is Sign.ZERO or (degree - g.degree) % 2 == 0 for g in usable)
        # With no hypothesis in reach, a higher degree adds nothing to the lowest.
        if grows or degree == goal.degree or (usable and degree % 2 == 0):
            yield degree


def layout(degree: int, goal: Polynomial, given: Sequence[Hypothesis], constant: bool) -> Layout:
    """`goal` is in the frame's variables; `constant` says that its constant term may change."""
    usable = [g for g in given if g.degree <= degree]
    if not usable:
        return Layout.newton(degree, goal, constant)
    return Layout.dense(degree, variables_of([goal, *usable]), usable)


def is_quick(size: Size) -> bool:
    """Whether solving costs less than a local search would."""
    return sum(side**4 for side in size.sides) <= QUICK_SIDE**4


def describe(size: Size) -> str:
    return f"degree {size.degree}: {size.moments:,} moments, largest block {max(size.sides):,}"
