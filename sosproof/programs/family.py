"""The values that are still open to the unknowns, as exact equations narrow them down."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from flint import fmpq, fmpz_mat

from sosproof.algebra import Polynomial
from sosproof.compiler.symmetry import Parities
from sosproof.kernel import Certificate
from sosproof.programs.findings import Found
from sosproof.programs.linear import solved
from sosproof.programs.parts import Part, Rules
from sosproof.programs.problem import Problem, unknown, unknowns_in
from sosproof.sdp import Floats


@dataclass(frozen=True, eq=False)
class Family:
    """`values` gives each of the problem's unknowns in terms of those that are still free."""

    parts: tuple[Part, ...]
    values: Mapping[str, Polynomial]
    cost: Polynomial

    @staticmethod
    def of(problem: Problem, rules: Rules, fixed: Mapping[str, fmpq]) -> Family | None:
        """Its free unknowns are the problem's less the guess in the rules."""
        problem = problem.fixed(fixed)
        # Averaging over the symmetries loses nothing, and clears every unknown that one negates.
        relations = (r for c in problem.claims for r in (c.relation, *c.given))
        parity = Parities([problem.cost, *(p for r in relations for p in r.entries)])
        zeros = {x: fmpq() for x in problem.unknowns if parity((x,))}
        problem, known = problem.fixed(zeros), zeros | dict(fixed)
        values = {x: unknown(x) + rules.guess.values.get(x, 0) for x in problem.unknowns}
        values |= {x: Polynomial.of(value) for x, value in known.items()}
        shift = values if rules.guess.values else {}
        parts = tuple(Part.of(c, rules, shift, k) for k, c in enumerate(problem.claims))
        return Family(parts, values, problem.cost.substitute(shift)).where()

    @property
    def degree(self) -> int:
        return max(part.program.degree for part in self.parts)

    @property
    def is_univariate(self) -> bool:
        return all(len(part.attempt.q.variables) <= 1 for part in self.parts)

    @property
    def is_sampled(self) -> bool:
        return any(part.samples for part in self.parts)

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

    def on_face(self, faces: Mapping[int, fmpz_mat]) -> Family | None:
        """`faces` numbers the blocks of all the parts in a row."""
        parts, end = [], 0
        for part in self.parts:
            start, end = end, end + len(part.program.blocks)
            own = {b - start: face for b, face in faces.items() if start <= b < end}
            parts.append(replace(part, program=part.program.on_face(own)) if own else part)
        return replace(self, parts=tuple(parts)).where()

    def at(self, point: Mapping[str, fmpq]) -> dict[str, fmpq]:
        """The problem's unknowns, at a point that gives every free one."""
        return {x: p.at(point) for x, p in self.values.items()}

    def proved(self, point: Mapping[str, fmpq], grams: Sequence[Floats]) -> Found | None:
        """From a guess at each part's Gram matrices."""
        values, steps = self.at(point), {}
        for place, (part, guess) in enumerate(zip(self.parts, grams, strict=True), 1):
            if (step := part.proof(values, guess)) is None:
                return None
            steps[f"claim {place}" if self.parts[1:] else "claim"] = step
        return Found(values, Certificate(steps))
