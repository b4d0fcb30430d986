"""The values that are still open to the unknowns, as exact equations narrow them down."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from flint import fmpq, fmpz_mat

from sosproof.algebra import Polynomial
from sosproof.kernel import Certificate
from sosproof.programs.api import Found
from sosproof.programs.linear import solved
from sosproof.programs.parts import Part, Rules
from sosproof.programs.problem import Problem, unknowns_in
from sosproof.sdp import Floats


@dataclass(frozen=True, eq=False)
class Family:
    """`values` gives each of the problem's unknowns in terms of those that are still free."""

    parts: tuple[Part, ...]
    values: Mapping[str, Polynomial]
    cost: Polynomial

    @staticmethod
    def of(problem: Problem, rules: Rules, fixed: Mapping[str, fmpq]) -> Family | None:
        values = {
            x: Polynomial({(): fixed[x]} if x in fixed else {(x,): fmpq(1)})
            for x in problem.unknowns
        }
        problem = problem.fixed(fixed) if fixed else problem
        return Family(
            tuple(Part.of(c, rules) for c in problem.claims), values, problem.cost
        ).where()

    @property
    def free(self) -> list[str]:
        return unknowns_in(self.values.values())

    def where(self, *equations: Polynomial) -> Family | None:
        """Narrowed by affine forms that are to vanish and by all that follows. None if empty."""
        family = self
        while (values := solved(equations)) is not None:
            family = family.substitute(values)
            parts = tuple(filter(None, (part.pruned() for part in family.parts)))
            if len(parts) < len(self.parts):
                return None
            family = replace(family, parts=parts)
            if not (equations := tuple(e for part in parts for e in part.equations)):
                return family
        return None

    def substitute(self, values: Mapping[str, object]) -> Family:
        if not values:
            return self
        return Family(
            tuple(part.substitute(values) for part in self.parts),
            {x: p.substitute(values) for x, p in self.values.items()},
            self.cost.substitute(values),
        )

    def on_face(self, faces: Sequence[fmpz_mat]) -> Family | None:
        """`faces` runs through the blocks of all the parts."""
        rest = iter(faces)
        parts = []
        for part in self.parts:
            own = list(islice(rest, len(part.program.blocks)))
            whole = all(face.nrows() == face.ncols() for face in own)
            parts.append(part if whole else replace(part, program=part.program.on_face(own)))
        return replace(self, parts=tuple(parts)).where()

    def proved(self, point: Mapping[str, fmpq], grams: Sequence[Floats]) -> Found | None:
        """At a point that gives every free unknown, with a guess at each part's Gram matrices."""
        values = {x: p.at(point) for x, p in self.values.items()}
        steps = {}
        for place, (part, guess) in enumerate(zip(self.parts, grams, strict=True), 1):
            if (step := part.proof(values, guess)) is None:
                return None
            steps[f"claim {place}" if self.parts[1:] else "claim"] = step
        return Found(values, Certificate(steps))
