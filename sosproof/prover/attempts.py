"""One question for a solver: is this polynomial Σ σ·g + Σ h·e at this degree?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

from flint import fmpq

from sosproof import worker
from sosproof.algebra import Hypothesis, Monomial, Polynomial, Sign, variables_of
from sosproof.compiler import Frame, Layout, Program, Size, build, chordal_cliques
from sosproof.compiler.sparsity import by_terms
from sosproof.compiler.symmetry import Parities, is_graded
from sosproof.kernel import Step, Term
from sosproof.prover.deductions import Fact
from sosproof.rounding import GramSearch, Rounder, Target

LEAST_COST, DENSE_IS_QUICK = 0.008, 0.03
TERMS_SIDE = 40


@dataclass(frozen=True, eq=False)
class Attempt:
    """`free` says that the constant term of q is still to be chosen, as a bound.

    `cliques` and `by_terms` make the program sparse, and maybe too weak.
    """

    q: Polynomial
    facts: Sequence[Fact]
    degree: int
    strict: bool = False
    free: bool = False
    rule: str = ""
    cliques: tuple[frozenset[str], ...] = ()
    by_terms: bool = False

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

    @property
    def is_sparse(self) -> bool:
        return bool(self.cliques) or self.by_terms

    def sparser(self) -> Iterator[Attempt]:
        """The sparse forms that would be much cheaper, the weakest first."""
        if self.cost < DENSE_IS_QUICK:
            return
        # A hypothesis in most of the variables, such as a ball, would leave no sparsity.
        wide = max(3, self.size.variables // 2)
        groups = [
            g
            for r in self.relations
            for g in ([r.variables] if len(r.variables) <= wide else _monomials(r))
        ]
        forms = [self]
        terms = len({*self.q.terms, *(m for r in self.relations for m in _monomials(r))})
        if terms < self.size.moments / 4:
            chordal = replace(self, cliques=chordal_cliques([*self.q.terms, *groups]))
            forms = [chordal, self] if chordal.cost < self.cost / 1.5 else forms
        for form in forms:
            if max(form.size.sides) > TERMS_SIDE and terms < form.size.moments / 50:
                yield replace(form, by_terms=True)
            if form.cliques:
                yield form
                # Joining each clique to its neighbours is a step short of the dense form.
                around = [
                    frozenset().union(*form._own_layout.cover.around(frozenset([x])))
                    for x in form._own_layout.caps
                ]
                if (wider := replace(self, cliques=chordal_cliques(around))).cost < self.cost / 3:
                    yield wider

    def layout(self, frame: Frame, framed: Polynomial) -> Layout:
        """`framed` is q in the frame's variables. Scaling alone does not change the layout."""
        return self._layout(framed) if frame.centre and not self.relations else self._own_layout

    def _layout(self, q: Polynomial) -> Layout:
        if self.relations:
            layout = Layout.dense(self.degree, variables_of([q, *self.relations]), self.relations)
        else:
            layout = Layout.newton(self.degree, q, self.strict or self.free or not q)
        return layout.over(self.cliques) if self.cliques else layout

    @cached_property
    def _own_layout(self) -> Layout:
        return self._layout(self.q)

    @cached_property
    def size(self) -> Size:
        return self._own_layout.size(self.relations)

    @cached_property
    def cost(self) -> float:
        """Very roughly, the seconds that one solve takes."""
        size = self.size
        if max(size.sides) > 10**4:
            return float("inf")
        if sum(size.sides) < 12:
            return LEAST_COST
        polynomials = [self.q, *(p for r in self.relations for p in r.entries)]
        few_terms = len(self.q.terms) <= 500
        symmetries = size.variables - len(Parities(polynomials).echelon) if few_terms else 0
        classes = 2.0 ** min(3, symmetries) * (1.5 if self.by_terms else 1)
        share = sqrt(max(0.05, 1 - size.multiples / size.moments))
        if self.degree and self.relations and not self.free and is_graded(self.q, self.relations):
            share *= size.variables / (size.variables + self.degree / 2)
        blocks = sum((share * side) ** 4 for side in size.sides) / classes**2
        # Cliques share out the moments, but the largest still has its own.
        moments = max(
            size.moments / max(1, len(self.cliques) / 2),
            min(size.moments, max(size.sides) ** 2 / 5),
        )
        algebra = 2e-10 * (share * moments / classes) ** 3 + 2e-8 * blocks
        return (
            LEAST_COST
            + 5e-4 * len(size.sides)
            + 2e-5 * size.multiples
            + 1e-6 * size.nonzeros
            + algebra
        )

    def program(self, frame: Frame, framed: Polynomial) -> Program:
        blocks = f"{len(self.size.sides):,} blocks of side up to {max(self.size.sides):,}"
        worker.tell(f"degree {self.degree}{self.rule}{', sparse' * self.is_sparse}: {blocks}")
        program = build(
            self.relations, self.layout(frame, framed), frame, framed, self.strict or not self.q
        )
        return by_terms(program, program.vector(framed)) if self.by_terms else program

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
        layout = replace(only.layout(frame, target.polynomial), least=self.degree + 1)
        program = build(only.relations, layout, frame, target.polynomial)
        if program.vector(target.polynomial).any():
            return None
        return Rounder(program, only.steps).terms(target, program.identity)


def _monomials(relation: Hypothesis) -> list[Monomial]:
    return [m for p in relation.entries for m in p.terms]
