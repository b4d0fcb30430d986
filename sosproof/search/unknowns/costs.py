"""Which exact costs to ask for, once a solver has estimated the least."""

from collections.abc import Callable, Iterator
from itertools import islice
from math import floor, log10
from typing import NamedTuple

from flint import fmpq

from sosproof.core.algebra.numbers import approximate, binary
from sosproof.exact.rationals import simple_fraction
from sosproof.search.unknowns.contacts import face_of_contacts
from sosproof.sos.conic import ConicForm, Iterate
from sosproof.sos.feasibility import faces_at, on_face
from sosproof.sos.reductions import Reduced
from sosproof.tolerances import ATTAINED_GAP, OPEN_GAP, THIN_MARGIN

SMALL = 1e-2  # a cost, relative to its unit, below which gaps stop being relative
FEW = 3  # unknowns: with more, a tight point is not found without a face
# Up to here, the face of the optimum is cheap to look for, and its cost is a readable number.
EXACT_SIDE, EXACT_UNKNOWNS, EXACT_BITS = 20, 50, 128

AtCost = Callable[[fmpq], Reduced | None]


class Candidate(NamedTuple):
    cost: fmpq
    program: AtCost  # of the values that have that cost
    tight: bool  # whether it is worth going on if they have no margin
    step: bool = False  # whether all the candidates after it cost more


def of_optimum(
    form: ConicForm, optimum: Iterate, margin: Callable[[], float]
) -> Iterator[Candidate]:
    """The optimum itself, as a simple fraction or by its face, and then steps back from it."""

    def at_cost(cost: fmpq) -> Reduced | None:
        return form.reduced.then(form.fixing_cost(cost)).simplified()

    least, unit = approximate(form.cost_at(optimum.value)), approximate(form.cost_unit)
    if not form.is_sampled or len(form.unknowns) <= FEW:
        yield from (Candidate(cost, at_cost, True) for cost in _simple(least, unit))
    if max(form.map.sides, default=0) <= EXACT_SIDE and len(form.unknowns) <= EXACT_UNKNOWNS:
        faces = (on_face(form.reduced, face) for face in faces_at(form, optimum))
        for face in islice(filter(None, faces), 2):
            yield from _on(face, least, ATTAINED_GAP * max(abs(least), unit))
        gap = OPEN_GAP * max(abs(least), SMALL * unit)
        if touching := face_of_contacts(form, binary(least + gap)):
            yield from _on(touching, least, gap)
    # Samples lose digits as the degree grows, and a step within their noise is wasted.
    degree = max(constraint.basis.degree for constraint in form.program.constraints)
    for cost in islice(
        _steps_back(least, unit), min(2, degree // 50) if form.is_sampled else 0, None
    ):
        yield Candidate(cost, at_cost, not form.is_sampled and margin() <= THIN_MARGIN, step=True)
        if form.is_sampled and margin() <= THIN_MARGIN:  # which no step will cure
            return


def of_bisection(least: float, unit: float, at_cost: AtCost) -> Iterator[Candidate]:
    yield from (Candidate(cost, at_cost, True) for cost in _simple(least, unit))
    yield from (Candidate(cost, at_cost, True, step=True) for cost in _steps_back(least, unit))


def _on(face: Reduced, least: float, gap: float) -> Iterator[Candidate]:
    """If all of a face has one cost, which is within a gap of the least."""
    cost = face.program.cost.constant
    is_simple = not face.program.cost.degree and cost.height_bits() <= EXACT_BITS
    if is_simple and abs(approximate(cost) - least) <= gap:
        yield Candidate(cost, {cost: face}.get, True)


def _simple(least: float, unit: float) -> Iterator[fmpq]:
    """What the optimum may be exactly."""
    size, seen = max(abs(least), unit), set()
    for error in (1e-9, 1e-7, 1e-5):
        for scale in (fmpq(10) ** floor(log10(size)), fmpq(1)):
            value = simple_fraction(binary(least) / scale, binary(error * size) / scale, 0.02)
            if value is not None and value * scale not in seen:
                seen.add(value * scale)
                yield value * scale


def _steps_back(least: float, unit: float) -> Iterator[fmpq]:
    """Short decimals, further and further above the optimum."""
    first = floor(log10(max(abs(least), SMALL * unit))) - 7
    for step in (fmpq(10) ** k for k in range(first, first + 10)):
        yield (binary(least) / step + fmpq(1, 2)).ceil() * step
