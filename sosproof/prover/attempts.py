"""One question for a solver: is this polynomial Σ σ·g + Σ h·e at this degree?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

from flint import fmpq

from sosproof import worker
from sosproof.algebra import Hypothesis, Polynomial, Sign, variables_of
from sosproof.compiler import Frame, Layout, Program, Size, build
from sosproof.compiler.symmetry import Parities, is_graded
from sosproof.kernel import Step, Term
from sosproof.prover.deductions import Fact
from sosproof.rounding import GramSearch, Rounder, Target


@dataclass(frozen=True, eq=False)
class Attempt:
    """`free` says that the constant term of q is still to be chosen, as a bound."""

    q: Polynomial
    facts: Sequence[Fact]
    degree: int
    strict: bool = False
    free: bool = False
    rule: str = ""

    @cached_property
    def usable(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.relation.degree <= self.degree]

    @cached_property
    def relations(self) -> list[Hypothesis]:
        return [fact.relation for fact in self.usable]

    @property
    def steps(self) -> list[Step]:
        return [fact.step for fact in self.usable]

    @property
    def is_basic(self) -> bool:
        """Whether it is plain, and no higher than it takes to use every fact."""
        top = max(thing.degree for thing in (self.q, *(fact.relation for fact in self.facts)))
        return not self.rule and self.degree <= top + top % 2

    def layout(self, framed: Polynomial) -> Layout:
        if not self.relations:
            return Layout.newton(self.degree, framed, self.strict or self.free or not self.q)
        return Layout.dense(self.degree, variables_of([self.q, *self.relations]), self.relations)

    @cached_property
    def size(self) -> Size:
        return self.layout(self.q).size(self.relations)

    @cached_property
    def cost(self) -> float:
        """Very roughly, the seconds that one solve takes."""
        size = self.size
        if max(size.sides) > 10**6:
            return float("inf")
        polynomials = [self.q, *(p for r in self.relations for row in r.rows for p in row)]
        classes = 2.0 ** min(3, size.variables - len(Parities(polynomials).echelon))
        share = 1.0
        if self.degree and self.relations and not self.free and is_graded(self.q, self.relations):
            share = size.variables / (size.variables + self.degree / 2)
        share *= sqrt(max(0.05, 1 - size.multiples / size.moments))
        blocks = sum((share * side) ** 4 for side in size.sides) / classes**2
        algebra = 2e-10 * (share * size.moments / classes) ** 3 + 2e-8 * blocks
        return (
            0.008 + 5e-4 * len(size.sides) + 2e-5 * size.multiples + 1e-6 * size.nonzeros + algebra
        )

    def program(self, frame: Frame, framed: Polynomial) -> Program:
        blocks = f"{len(self.size.sides):,} blocks of side up to {max(self.size.sides):,}"
        worker.tell(f"degree {self.degree}{self.rule}: {blocks}")
        return build(self.relations, self.layout(framed), frame, framed, self.strict or not self.q)

    def search(
        self, frame: Frame, zeros: Sequence[Mapping[str, fmpq]] = (), refine: bool = False
    ) -> GramSearch:
        target = Target.of(self.q, frame)
        program = self.program(frame, target.polynomial)
        points = [frame.framed(zero) for zero in zeros]
        return GramSearch(
            program, target, self.steps, strict=self.strict, refine=refine, zeros=points
        )

    def in_ideal(self, frame: Frame) -> tuple[Term, ...] | None:
        """q as a sum of multiples of the equations alone, which is linear algebra."""
        only = replace(self, facts=[f for f in self.usable if f.relation.sign is Sign.ZERO])
        if not only.facts or self.q.degree > self.degree:
            return None
        target = Target.of(self.q, frame)
        layout = replace(only.layout(target.polynomial), least=self.degree + 1)
        program = build(only.relations, layout, frame, target.polynomial)
        if program.vector(target.polynomial).any():
            return None
        return Rounder(program, only.steps).terms(target, program.identity)
