"""Which exact costs to ask for, once a solver has estimated the least."""

from collections.abc import Callable, Iterator
from itertools import islice
from math import floor, log10
from typing import NamedTuple

from flint import fmpq

from sosproof.algebra.numbers import binary, near
from sosproof.programs.choosing import THIN
from sosproof.programs.family import Family
from sosproof.programs.joint import Joint

ATTAINED = 2e-7  # a gap, relative to the cost, that is the solver's own
SMALL = 1e-2  # a cost, relative to its unit, below which gaps stop being relative
FEW = 3  # unknowns: with more, a tight point is not found without a face
# Up to here, the face of the optimum is cheap to look for, and its cost is a readable number.
EXACT_SIDE, EXACT_UNKNOWNS, EXACT_BITS = 20, 50, 128

AtCost = Callable[[fmpq], Family | None]


class Candidate(NamedTuple):
    cost: fmpq
    family: AtCost  # of the values that have that cost
    tight: bool  # whether it is worth going on if they have no margin
    step: bool = False  # whether all the candidates after it cost more


def of_optimum(joint: Joint) -> Iterator[Candidate]:
    """The optimum itself, as a simple fraction or by its face, and then steps back from it."""
    least, unit, sampled = joint.optimum.value, joint.cost_unit, joint.family.is_sampled
    if not sampled or len(joint.unknowns) <= FEW:
        yield from (Candidate(cost, joint.at_cost, True) for cost in _simple(least, unit))
    small = max(joint.sides, default=0) <= EXACT_SIDE and len(joint.unknowns) <= EXACT_UNKNOWNS
    for face in islice(joint.faces(joint.optimum), 2) if small else ():
        cost = face.cost.constant
        simple = not face.cost.degree and cost.height_bits() <= EXACT_BITS
        if simple and abs(float(cost) - least) <= ATTAINED * max(abs(least), unit):
            yield Candidate(cost, {cost: face}.get, True)
    # Samples lose digits as the degree grows, and a step within their noise is wasted.
    skipped = min(2, joint.family.degree // 50) if sampled else 0
    for cost in islice(_steps_back(least, unit), skipped, None):
        yield Candidate(cost, joint.at_cost, not sampled and joint.margin <= THIN, step=True)
        if sampled and joint.margin <= THIN:  # which no step will cure
            return


def of_bisection(least: float, unit: float, family: AtCost) -> Iterator[Candidate]:
    yield from (Candidate(cost, family, True) for cost in _simple(least, unit))
    yield from (Candidate(cost, family, True, step=True) for cost in _steps_back(least, unit))


def _simple(least: float, unit: float) -> Iterator[fmpq]:
    """What the optimum may be exactly. Any number is near some fraction, so it must be simple."""
    size, seen = max(abs(least), unit), set()
    for tolerance in (1e-9, 1e-7, 1e-5):
        for scale in (fmpq(10) ** floor(log10(size)), fmpq(1)):
            error = tolerance * size / float(scale)
            value = near(least / float(scale), error)
            if int(value.q) ** 2 * error < 0.02 and value * scale not in seen:
                seen.add(value * scale)
                yield value * scale


def _steps_back(least: float, unit: float) -> Iterator[fmpq]:
    """Short decimals, further and further above the optimum."""
    first = floor(log10(max(abs(least), SMALL * unit))) - 7
    for step in (fmpq(10) ** k for k in range(first, first + 10)):
        yield (binary(least) / step + fmpq(1, 2)).ceil() * step
