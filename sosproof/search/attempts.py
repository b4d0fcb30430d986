"""One question for a solver: is this polynomial Σ σ·g + Σ h·e at this degree?"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import comb, inf, sqrt
from typing import Protocol, Self, TypeVar

import numpy as np

from sosproof._arrays import Integers
from sosproof.core.algebra import Hypothesis, Monomial, Sign
from sosproof.core.algebra.printing import counted
from sosproof.errors import TooLarge
from sosproof.exact.facts import Fact
from sosproof.moments.cliques import Clique, Cover, chordal_cliques, merged_cliques
from sosproof.sdp import burer_monteiro, solvers
from sosproof.search.options import Options
from sosproof.search.scheduler import Scheduler, Task
from sosproof.search.sublevel import Sublevel
from sosproof.sos.basis import MonomialBasis, Size
from sosproof.sos.conic import ConicForm
from sosproof.sos.monomials import MonomialIndex
from sosproof.sos.program import AffinePolynomial, SOSConstraint, SOSProgram
from sosproof.sos.reductions import Reduced, planned_size, reduce
from sosproof.sos.scaling import IDENTITY, AffineScaling

log = logging.getLogger(__name__)

# Estimated seconds: for any attempt, and for each block, multiple and nonzero that it compiles.
LEAST_SECONDS, PER_BLOCK, PER_MULTIPLE, PER_NONZERO = 0.008, 5e-4, 2e-5, 1e-6
PER_ENTRY = 1e-5  # of a block, for all that is done with it besides the solver's algebra
PER_DENSE_ENTRY = 1e-9  # of a block, for each pair of moments
QUICK = 0.04  # about as long as a short local search
PER_DEGREE = 1.4  # the penalty for each step up a hierarchy, since low degrees read better
FAILED_DESCENT = 3
TERMS_SIDE = 40  # smaller blocks are not worth splitting by their terms
LISTED_SIDE = 9  # unless that spares compiling them
TERM_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Attempt:
    """`cliques` and `term_rounds` make the program sparse, and maybe too weak."""

    target: AffinePolynomial
    facts: Sequence[Fact]
    degree: int
    options: Options
    sign: Sign = Sign.NONNEGATIVE
    rule: str = ""  # in words, unless it is Putinar's
    nontrivial: bool = False
    vector: frozenset[str] = frozenset()  # the v of a matrix claim vᵀGv >= 0
    cliques: tuple[Clique, ...] = ()
    term_rounds: int = 0
    sublevel: Sublevel | None = None  # on which alone some of the facts hold

    @cached_property
    def usable(self) -> tuple[Fact, ...]:
        return tuple(fact for fact in self.facts if fact.relation.degree <= self.degree)

    @cached_property
    def relations(self) -> list[Hypothesis]:
        return [fact.relation for fact in self.usable]

    @property
    def is_basic(self) -> bool:
        """Whether it is Putinar's, and no higher than it takes to use every fact."""
        top = max(p.degree for p in (self.target.support, *(f.relation for f in self.facts)))
        return not self.rule and self.degree <= top + top % 2

    @property
    def is_sparse(self) -> bool:
        return bool(self.cliques or self.term_rounds)

    @property
    def is_split_late(self) -> bool:
        """Whether its blocks are split once they are compiled, and so are smaller than planned."""
        return bool(self.term_rounds) and not self.constraint.can_list_blocks

    @cached_property
    def constraint(self) -> SOSConstraint:
        names = self.target.support.variables.union(*(r.variables for r in self.relations))
        basis = basis_for(self.options, self.degree, names, self.relations, self.cliques)
        if self.vector:
            cap = 2 if any(fact.is_equation for fact in self.usable) else 1
            caps = {**basis.caps, **dict.fromkeys(self.vector, cap)}
            basis = replace(basis, caps=caps, symmetry=False)
            basis = basis.graded(_LinearIn(self.vector))
        basis = replace(basis, term_rounds=self.term_rounds)
        return SOSConstraint(self.target, self.usable, basis, self.sign, self.nontrivial)

    def reduced(self, scaling: AffineScaling = IDENTITY, quiet: bool = False) -> Reduced | None:
        """None if the coefficients rule out a proof."""
        if not quiet:
            kind = f"degree {self.degree}{self.rule}{', sparse' if self.is_sparse else ''}"
            kind += ", symmetric" if self.size.copies > 1 else ""
            sides = self.size.sides
            log.info(f"{kind}: {counted(len(sides), 'block')} of side up to {max(sides):,}")
        return reduce(SOSProgram.of(replace(self.constraint, scaling=scaling), self.options.solver))

    @cached_property
    def size(self) -> Size:
        return planned_size(self.constraint)

    @cached_property
    def solver_seconds(self) -> float:
        """Very roughly the time to compile it and solve it once. A claim may be tight."""
        return self._seconds(precise=not self.target.columns)

    @cached_property
    def precise_seconds(self) -> float:
        return self._seconds(precise=True)

    def _seconds(self, precise: bool) -> float:
        size = self.size
        if sum(size.sides) < 12:
            return LEAST_SECONDS
        if size.copies > 1:
            return self._compile_seconds + self._decomposed(size.sides, size.moments / size.copies)
        share = sqrt(max(0.05, 1 - size.multiples / size.moments))  # that equations leave
        sides = [share * min(side, 10**9) for side in size.sides]
        moments = share * min(size.moments, 10**18)
        return self._compile_seconds + self._solving(sides, moments, precise)

    @property
    def has_quick_start(self) -> bool:
        """Whether it starts with something cheaper than the solver's run on the planned blocks."""
        large = max(self.size.sides) >= burer_monteiro.LEAST_SIDE and self.size.copies == 1
        return self.is_split_late or (large and self.options.solver is None)

    @cached_property
    def seconds(self) -> float:
        """The estimate for its first step."""
        if not self.has_quick_start:
            return self.solver_seconds
        entries = min(sum(side**2 for side in self.size.sides), 10**18)
        descent = 0 if self.is_split_late else burer_monteiro.SECONDS_PER_ENTRY * entries
        return min(self.solver_seconds, self._compile_seconds + descent)

    def task(self, run: Callable[[], object], penalty: float, required: bool) -> Task:
        """A descent that fails takes longer than one that succeeds, and most high ones fail."""
        risky = self.seconds < self.solver_seconds and not self.is_basic
        return Task(run, self.seconds, penalty * (FAILED_DESCENT if risky else 1), required)

    def seconds_for(self, form: ConicForm, precise: bool = False) -> float:
        """The estimate for a solver, now that the program's true size is known."""
        sides, moments = form.map.sides, len(form.known)
        if form.map.orbits:
            return LEAST_SECONDS + self._decomposed(sides, moments)
        return LEAST_SECONDS + self._solving(sides, moments, precise or not form.is_bound)

    def without_symmetry(self) -> Attempt:
        """Its rounding knows more about faces, so it may succeed where a symmetric one has not."""
        return replace(self, options=replace(self.options, symmetry=False))

    def forms(self) -> Iterator[Attempt]:
        """The sparse forms that would be much cheaper, the weakest first, and then itself."""
        terms = len({*self.target.support.terms, *(m for r in self.relations for m in _terms(r))})
        if not (self.solver_seconds > QUICK and terms < self.size.moments / 4):
            yield self
            return
        for place, form in enumerate(chain(self.chordal_forms(), [self])):
            if not (place and form.constraint.can_list_blocks):
                yield from form._by_terms(terms)
            yield form

    def _by_terms(self, terms: int) -> Iterator[Attempt]:
        """Rounds of term sparsity, for as long as they grow and still save much."""
        forms = (replace(self, term_rounds=k) for k in range(1, TERM_ROUNDS + 1))
        if not self.constraint.can_list_blocks:
            if max(self.size.sides) > TERMS_SIDE and terms < self.size.moments / 50:
                yield from forms
        elif (
            max(self.size.sides) > LISTED_SIDE
            and terms < self.size.moments / 8
            and not self.options.cliques
        ):
            last = 0
            with suppress(TooLarge):
                for form in forms:
                    is_smaller = last < form.size.nonzeros < self.size.nonzeros / 2
                    if not (is_smaller and form.solver_seconds < self.solver_seconds / 3):
                        return
                    yield form
                    last = form.size.nonzeros

    def own_cliques(self) -> tuple[Clique, ...]:
        # A hypothesis in most of the variables, such as a ball, would leave no sparsity.
        wide = max(3, self.size.variables // 2)
        groups: list[Iterable[str]] = list(self.target.support.terms)
        for r in self.relations:
            # One of the full degree has only a number as its multiplier, which joins no variables.
            is_whole = len(r.variables) <= wide and r.degree < self.degree
            groups += [r.variables] if is_whole else _terms(r)
        return chordal_cliques(groups)

    def chordal_forms(self) -> Iterator[Attempt]:
        """On the cliques of its own terms, and then on wider and wider ones."""
        if self.options.cliques:
            return
        cliques, last, saving = self.own_cliques(), set[Clique](), 1.5
        while len(cliques) > 1 and set(cliques) != last:
            form = replace(self, cliques=merged_cliques(cliques, self._clique_cost))
            if not form.solver_seconds < self.solver_seconds / saving:
                return
            yield form
            cover, last, saving = Cover(cliques), set(cliques), 3
            around = (cover.around(frozenset([x])) for x in form.constraint.basis.caps)
            cliques = chordal_cliques(frozenset().union(*own) for own in around)

    def _clique_cost(self, size: int) -> int:
        return comb(size + (self.degree + 1) // 2, size) ** 4

    @property
    def _compile_seconds(self) -> float:
        size = self.size
        if size.nonzeros + size.multiples > 10**18:
            return inf
        work = PER_MULTIPLE * size.multiples + PER_NONZERO * size.nonzeros
        return LEAST_SECONDS + PER_BLOCK * len(size.sides) + work

    def _decomposed(self, sides: Sequence[float], orbits: float) -> float:
        """Under a symmetry, the solver's blocks are small but dense."""
        entries = sum(side**2 for side in sides)
        return entries * (PER_ENTRY + PER_DENSE_ENTRY * orbits**2 / self.size.copies)

    def _solving(self, sides: Sequence[float], moments: float, precise: bool) -> float:
        # Cliques share out the moments, but the largest block still has its own.
        cliques = len(self.cliques or self.options.cliques)
        if self.term_rounds and not self.is_split_late:
            cliques = min(len(sides), self.size.variables // 4)  # in few variables, all overlap
        own = min(moments, max(sides, default=0) ** 2 / 5)
        coupled, entries = max(moments / max(1, cliques / 2), own), sum(side**2 for side in sides)
        return PER_ENTRY * entries + solvers.seconds(sides, coupled, self.options.solver, precise)


def basis_for(
    options: Options,
    degree: int,
    names: Iterable[str],
    relations: Sequence[Hypothesis],
    cliques: tuple[Clique, ...] = (),
) -> MonomialBasis:
    """The monomials that the options allow, on their own cliques or else on these."""
    basis = MonomialBasis.dense(degree, names, relations)
    basis = replace(basis, limits=options.limits, symmetry=options.symmetry)
    return basis.over(cliques) if (cliques := options.cliques or cliques) else basis


class HasForms(Protocol):
    def forms(self) -> Iterator[Self]: ...


Level = TypeVar("Level", bound=HasForms)


def schedule(
    scheduler: Scheduler,
    hierarchy: Iterable[Level],
    task: Callable[[Level, float], Task],
    penalty: float,
) -> None:
    """Add the levels of a hierarchy. Each need only wait for the last one's sparsest form."""

    def tasks(level: Level, penalty: float) -> Iterator[Task]:
        return (task(form, penalty) for form in level.forms())

    def sparsest() -> Iterator[Task]:
        for k, level in enumerate(hierarchy):
            yield next(forms := tasks(level, penalty * PER_DEGREE**k))
            scheduler.add(forms)

    scheduler.add(sparsest())


@dataclass(frozen=True)
class _LinearIn:
    """Every square of a matrix claim is linear in its vector."""

    vector: frozenset[str]

    def __call__(self, rows: Integers, index: MonomialIndex, g: Hypothesis | None) -> Integers:
        if g is not None and g.sign is Sign.ZERO:
            return np.zeros(len(rows), dtype=int)
        inside = np.array([x in self.vector for x in index.names])
        return np.where(inside[rows].sum(axis=1) == 1, 0, -1)


def _terms(relation: Hypothesis) -> list[Monomial]:
    return [m for p in relation.entries for m in p.terms]
