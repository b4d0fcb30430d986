"""Chooses simple rational values for the unknowns, at which every claim can be proved."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from flint import fmpq

from sosproof.algebra.numbers import near
from sosproof.programs.family import Family
from sosproof.programs.findings import Found
from sosproof.programs.joint import Joint
from sosproof.programs.problem import unknown
from sosproof.rounding.search import CLEARLY_NEGATIVE

THIN = 1e-9  # a margin that may be none
DENOMINATORS = (1, 2, 4, 6, 10, 12, 20, 60, *(10**k for k in range(2, 15)))
MAX_FACES, MAX_ONE_AT_A_TIME = 8, 30


def interiors(joint: Joint) -> Iterator[Joint]:
    """The program on those faces where it has a margin, and last as it is, unless it is empty."""
    stack, budget = [iter([joint])], MAX_FACES
    while stack and budget:
        if (face := next(stack[-1], None)) is None:
            stack.pop()
            continue
        budget -= 1
        if face.margin > THIN:
            yield face
        if abs(face.margin) < -CLEARLY_NEGATIVE:
            stack.append(map(Joint, face.faces(face.centre)))
    if CLEARLY_NEGATIVE < joint.margin <= THIN:
        yield joint


def choose(joint: Joint, tight: bool = True) -> Found | None:
    """Unless the claims may be `tight`, only where they have a margin as they stand."""
    for face in islice(interiors(joint), 3) if tight else [joint] * (joint.margin > THIN / 100):
        thin = tight and face.margin <= THIN
        for point in _fractions(face) if thin else islice(_roundings(face), 2):
            if found := face.proved(point):
                return found
        if thin and (family := _one_fixed(face)):
            return choose(Joint(family))
    return None


def _roundings(joint: Joint) -> Iterator[list[fmpq]]:
    """The coarsest points near the centre that keep some of its margin, and then more of it."""
    wanted = joint.margin / 20
    for denominator in DENOMINATORS:
        counts = np.rint(joint.centre.point * denominator)
        if (margin := joint.margin_at(counts / denominator)) > wanted:
            yield [fmpq(int(n), denominator) for n in counts]
            wanted = 2 * margin


def _fractions(joint: Joint) -> Iterator[list[fmpq]]:
    """With no room to round in, only the very point will do."""
    point = joint.centre.point.tolist()
    yield from map(list, dict.fromkeys(tuple(near(x, t) for x in point) for t in (1e-3, 1e-5)))


def _one_fixed(joint: Joint) -> Family | None:
    """Fix the unknown that is nearest a simple number, so that the others make up for it."""
    point = dict(zip(joint.unknowns, joint.centre.point.tolist(), strict=True))
    if not 1 < len(point) <= MAX_ONE_AT_A_TIME or joint.family.is_sampled:
        return None
    x = min(point, key=lambda x: near(point[x], 1e-4).q)
    for value in dict.fromkeys(near(point[x], tolerance) for tolerance in (0.1, 1e-2, 1e-4)):
        family = joint.family.where(unknown(x) - value * joint.units[x])
        if family and Joint(family).margin > -10 * THIN:
            return family
    return None
