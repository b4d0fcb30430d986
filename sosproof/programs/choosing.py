"""Chooses simple rational values for the unknowns, at which every claim can be proved."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial
from sosproof.algebra.numbers import binary, simplest
from sosproof.programs.api import Found
from sosproof.programs.family import Family
from sosproof.programs.joint import Joint

CLEARLY_NEGATIVE, THIN = -1e-6, 1e-9
DENOMINATORS = (1, 2, 4, 6, 10, 12, 20, 60, *(10**k for k in range(2, 15)))
MAX_FACES = 8


def interiors(joint: Joint) -> Iterator[Joint]:
    """The program on those faces where it has a margin, and last as it is, unless it is empty."""
    stack, budget = [iter([joint])], MAX_FACES
    while stack and budget:
        if (face := next(stack[-1], None)) is None:
            stack.pop()
            continue
        budget -= 1
        if face.centre.margin > THIN:
            yield face
        if CLEARLY_NEGATIVE < face.centre.margin < -CLEARLY_NEGATIVE:
            stack.append(map(Joint, filter(None, map(face.family.on_face, face.faces()))))
    if CLEARLY_NEGATIVE < joint.centre.margin <= THIN:
        yield joint


def choose(family: Family | None) -> Found | None:
    for joint in islice(interiors(Joint(family)), 3) if family else ():
        for point in _roundings(joint):
            if found := joint.proved(point):
                return found
        if joint.centre.margin <= THIN:
            return _one_at_a_time(joint)
    return None


def _roundings(joint: Joint) -> Iterator[list[fmpq]]:
    """The coarsest points near the centre that keep some of its margin."""
    centre, seen = joint.centre, []
    if centre.margin <= THIN:  # no room to round in, so only the very point will do
        for tolerance in (1e-3, 1e-5):
            if (point := [near(x, tolerance) for x in centre.point]) not in seen:
                seen.append(point)
                yield point
        return
    for denominator in DENOMINATORS:
        counts = np.rint(centre.point * denominator)
        point = [fmpq(int(n), denominator) for n in counts]
        # After one failure at the very edge, ask for more.
        wanted = centre.margin / 2 if seen else centre.margin / 20
        if point not in seen and len(seen) < 2 and joint.margin_at(counts / denominator) > wanted:
            seen.append(point)
            yield point


def _one_at_a_time(joint: Joint) -> Found | None:
    """Fix the unknown that is nearest a simple number, and let the others make up for it."""
    point = joint.centre.point
    if len(point) < 2:
        return None
    j = min(range(len(point)), key=lambda j: near(point[j], 1e-4).q)
    unknown = Polynomial({(joint.unknowns[j],): fmpq(1)})
    for value in dict.fromkeys(near(point[j], tolerance) for tolerance in (0.1, 1e-2, 1e-4)):
        family = joint.family.where(unknown - value * joint.units[j])
        if family and Joint(family).centre.margin > CLEARLY_NEGATIVE / 100:
            return choose(family)
    return None


def near(x: float, tolerance: float) -> fmpq:
    return simplest(binary(x - tolerance), binary(x + tolerance))
