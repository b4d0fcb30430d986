"""Bisects cells until each is evident, and writes the proof: a lemma for each cell."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly

from sosproof.core.algebra import Polynomial, Relation, Sign, variable
from sosproof.core.algebra.terms import from_flint
from sosproof.core.kernel import Assume, Cases, Identity, Instance, Multiple, Product, Step
from sosproof.core.kernel.squares import explicit
from sosproof.exact.evident import signed_terms
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ZERO, from_absurdity, merged, negated, squares, times
from sosproof.search.subdivision.cells import Binomial, Cell, Constraint, Cut, is_evident

MAX_DEPTH = 32
# Estimated seconds for a cell, with the kernel's check of it: for any, and for each factor.
PER_CELL, PER_FACTOR = 1e-3, 1e-6


class Lemma(NamedTuple):
    """A proof for a cell, with the coordinates and the constraints that it assumes."""

    step: Step
    coordinates: frozenset[str]
    constraints: frozenset[int]


Plan = Callable[[], Lemma]  # proofs are written only once every cell has one
Search = Generator[float, None, Plan | None]


class Tree:
    """The coordinates have these `names`, which must be sorted."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self.u = list(names), list(map(variable, names))
        self.signs = {x: Fact.assumed(variable(x) >= 0) for x in names}
        self.known: dict[tuple[object, ...], Plan] = {}
        self.is_false = False  # whether the claim was seen to fail

    def search(self, cell: Cell) -> Search:
        """Yields the estimated seconds for each cell before it works on it.

        Squares and evident factors need no proof, and their zeros would be in the way.
        """
        form, self.is_false = cell.form, False
        square = plain = form.context().constant(1)
        for f, exponent in () if is_evident(form) else form.factor()[1]:
            square *= f ** (exponent // 2)
            plain *= f ** (exponent % 2) if is_evident(f) else 1
        plan = yield from self.with_zeros(replace(cell, form=form / (square**2 * plain)))
        if not plan or (square.is_one() and plain.is_one()):
            return plan
        return partial(self.multiplied, form, square, plain, plan)

    def with_zeros(self, cell: Cell) -> Search:
        """First with no constraints, if it may hold so, since they seldom share its symmetry."""
        points = [] if is_evident(cell.form) else list(cell.simple_points())
        values = [cell.form(*point) for point in points]
        low = [point for point, value in zip(points, values, strict=True) if value <= 0]
        if cell.constraints and min(values, default=0) >= 0:
            free = Cell(cell.form, {}, cell.vertices, tuple(low))
            if plan := (yield from self.proved(free, 0)):
                return plan
        self.is_false = min(map(cell.sign_at, low), default=0) < 0
        zeros = tuple(point for point in low if not cell.sign_at(point))
        return None if self.is_false else (yield from self.proved(replace(cell, zeros=zeros), 0))

    def proved(self, cell: Cell, depth: int) -> Search:
        """Each cell is proved once, whatever the order of its coordinates."""
        cell, order = cell.in_order()
        forms = (cell.form, *(g.form for g in cell.constraints.values()))
        key = (*map(str, forms), *((n, g.is_strict) for n, g in cell.constraints.items()))
        if (plan := self.known.get(key)) is None:
            yield PER_CELL + PER_FACTOR * sum(len(f) * int(f.total_degree() + 5) for f in forms)
            if (found := (yield from self.planned(cell, depth))) is None:
                return None
            plan = self.known[key] = cache(found)
        renaming = {
            x: self.u[k] for x, k in zip(self.names, order, strict=True) if x != self.names[k]
        }
        return partial(_instance, plan, renaming)

    def planned(self, cell: Cell, depth: int) -> Search:
        if is_evident(cell.form):
            return partial(self.evident, cell)
        for number, g in cell.constraints.items():
            if is_evident(-g.form) and g.is_strict:
                return partial(self.empty, cell, number)
            if is_evident(-g.form) and g.form.total_degree() == 1:
                vanishing = [k for k, degree in enumerate(g.form.degrees()) if degree]
                plan = yield from self.proved(cell.face(vanishing), depth + 1)
                self.is_false = False  # a strict hypothesis may rule the face out
                return plan and partial(self.on_face, cell, number, plan)
        for number, g in cell.constraints.items():
            if (multiplier := cell.multiplier(g.form)) is not None:
                return partial(self.evident, cell, (number, multiplier))
        if binomials := cell.binomials():
            return partial(self.by_binomials, cell, binomials)
        size = len(self.names)
        corners = [tuple(fmpq(int(i == k)) for i in range(size)) for k in cell.live]
        centre = cell.simple_centre() if depth > size else None
        signs = [cell.sign_at(point) for point in (*corners, *([centre] if centre else []))]
        if min(signs, default=-1) < 0:
            self.is_false = True
            return None
        if depth > size and (absent := [k for k in cell.live if k not in cell.troubled]):
            # A zero in a face may be irrational, and is then a root of a square factor there.
            face = Cell(cell.form, {}, cell.vertices).face(absent)
            if any(k > 1 and not is_evident(f) for f, k in face.form.factor_squarefree()[1]):
                if plan := (yield from self.search(face)):
                    return partial(self.with_rest, cell.form, face.form, plan)
                self.is_false = False
        if centre and not signs[-1]:
            cell = replace(cell, zeros=(*cell.zeros, centre))
        if depth > MAX_DEPTH or not (cut := cell.cut()):
            return None
        above = yield from self.proved(cell.half(cut, True), depth + 1)
        below = above and (yield from self.proved(cell.half(cut, False), depth + 1))
        return partial(self.joined, cut, above, below) if above and below else None

    # The proofs

    def polynomial(self, form: fmpq_mpoly) -> Polynomial:
        return Polynomial(from_flint(form, self.names))

    def relation(self, g: Constraint) -> Relation:
        return Relation(self.polynomial(g.form), Sign.POSITIVE if g.is_strict else Sign.NONNEGATIVE)

    def terms(self, form: fmpq_mpoly, *premises: Step) -> list[Product]:
        terms = signed_terms(self.polynomial(form), self.signs)
        assert terms is not None
        return [replace(term, premises=(*term.premises, *premises)) for term in terms]

    def lemma(self, step: Step, terms: Sequence[Product], *constraints: int) -> Lemma:
        cited = {premise for term in terms for premise in term.premises}
        used = frozenset(x for x, fact in self.signs.items() if fact.step in cited)
        return Lemma(step, used, frozenset(constraints))

    def evident(self, cell: Cell, *multiples: tuple[int, fmpq_mpoly]) -> Lemma:
        terms, rest = [], cell.form
        for number, multiplier in multiples:
            g = cell.constraints[number]
            terms += self.terms(multiplier, Assume(self.relation(g)))
            rest = rest - multiplier * g.form
        terms += self.terms(rest)
        step = Identity(self.polynomial(cell.form) >= 0, tuple(terms))
        return self.lemma(step, terms, *(number for number, _ in multiples))

    def by_binomials(self, cell: Cell, binomials: Sequence[Binomial]) -> Lemma:
        terms, rest = [], cell.form
        for monomial, base in binomials:
            (term,) = self.terms(monomial)
            ((weight, root),) = explicit(term.sigma)
            terms.append(squares([(weight, root * self.polynomial(base))], *term.premises))
            rest = rest - monomial * base**2
        terms += self.terms(rest)
        return self.lemma(Identity(self.polynomial(cell.form) >= 0, merged(terms)), terms)

    def multiplied(
        self, form: fmpq_mpoly, square: fmpq_mpoly, plain: fmpq_mpoly, plan: Plan
    ) -> Lemma:
        rest, terms = plan(), self.terms(plain)
        factor = Identity(self.polynomial(plain) >= 0, tuple(terms))
        term = squares(
            [(1, self.polynomial(square))], *([] if plain.is_one() else [factor]), rest.step
        )
        step = Identity(self.polynomial(form) >= 0, (term,))
        return Lemma(step, rest.coordinates | self.lemma(step, terms).coordinates, rest.constraints)

    def with_rest(self, form: fmpq_mpoly, part: fmpq_mpoly, plan: Plan) -> Lemma:
        lemma, terms = plan(), self.terms(form - part)
        step = Identity(self.polynomial(form) >= 0, (times(1, lemma.step), *terms))
        return Lemma(step, lemma.coordinates | self.lemma(step, terms).coordinates, frozenset())

    def empty(self, cell: Cell, number: int) -> Lemma:
        g = cell.constraints[number]
        terms = [times(1, Assume(self.relation(g))), *self.terms(-g.form)]
        step = from_absurdity(self.polynomial(cell.form) >= 0, Identity(ZERO > 0, tuple(terms)))
        return self.lemma(step, terms, number)

    def on_face(self, cell: Cell, number: int, plan: Plan) -> Lemma:
        """A linear constraint with no positive coefficient makes its coordinates vanish."""
        g, face = self.relation(cell.constraints[number]), plan()
        weights, equations = {x: -c for (x,), c in g.polynomial.terms.items()}, {}
        for x, c in weights.items():
            others = (times(d / c, self.signs[y].step) for y, d in weights.items() if y != x)
            above, below = (times(1, self.signs[x].step),), (times(1 / c, Assume(g)), *others)
            equations[x] = Identity(variable(x) == 0, above, converse=below)

        def restricted(p: Polynomial) -> tuple[Polynomial, list[Multiple]]:
            multiples = []
            for x, equation in equations.items():
                quotient = {
                    m[: m.index(x)] + m[m.index(x) + 1 :]: c for m, c in p.terms.items() if x in m
                }
                multiples.append(Multiple(Polynomial(quotient), equation))
                p = Polynomial({m: c for m, c in p.terms.items() if x not in m})
            return p, multiples

        discharges = []
        for h in (self.relation(cell.constraints[n]) for n in face.constraints):
            p, multiples = restricted(h.polynomial)
            discharges.append(
                Identity(Relation(p, h.sign), (times(1, Assume(h)), *negated(multiples)))
            )
        q = self.polynomial(cell.form)
        inner = Instance(face.step, {}, tuple(discharges)) if discharges else face.step
        step = Identity(q >= 0, (times(1, inner), *restricted(q)[1]))
        return Lemma(step, face.coordinates.union(weights), face.constraints | {number})

    def joined(self, cut: Cut, above: Plan, below: Plan) -> Lemma:
        p, x, y = self.u[cut.i] - self.u[cut.j] * cut.ratio, self.names[cut.i], self.names[cut.j]
        first, second = above(), below()
        branches = (
            (">=", _substituted(first.step, {x: p})),
            ("<=", _substituted(second.step, {y: -p})),
        )
        used = (first.coordinates - {x}) | (second.coordinates - {y})
        return Lemma(Cases(p, branches), used, first.constraints | second.constraints)


def _instance(plan: Plan, renaming: dict[str, Polynomial]) -> Lemma:
    step, coordinates, constraints = lemma = plan()
    if not renaming:
        return lemma
    renamed = frozenset(min(renaming[x].variables) if x in renaming else x for x in coordinates)
    return Lemma(Instance(step, renaming), renamed, constraints)


def _substituted(step: Step, values: dict[str, Polynomial]) -> Instance:
    """Two substitutions in a row become one."""
    if isinstance(step, Instance) and not step.discharges:
        inner = {x: p.substitute(values) for x, p in step.substitution.items()}
        return Instance(step.lemma, values | inner)
    return Instance(step, values)
