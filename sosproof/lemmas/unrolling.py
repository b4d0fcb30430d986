"""Turns a proof for every size into an ordinary one, which the kernel checks anew."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from math import prod
from typing import Any

from flint import fmpq, fmpq_mat

from sosproof._gc import uncollected
from sosproof.core.algebra import (
    Hypothesis,
    Polynomial,
    Relation,
    Variable,
    compare,
    product,
    total,
    variables_of,
)
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import matrix_axes
from sosproof.core.algebra.sums import operations
from sosproof.core.algebra.sums.components import Component, Index, fresh
from sosproof.core.algebra.sums.tensors import symbols_in
from sosproof.core.algebra.sums.unrolling import Place, Unrolling, free_indices, signature_of
from sosproof.core.algebra.terms import MAX_TERMS, Terms
from sosproof.core.kernel import (
    Assume,
    Cases,
    Computed,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    Step,
    Term,
    Theorem,
    derive,
    in_order,
)
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.statements import require_fixed_sizes
from sosproof.core.kernel.steps import Summand, Summed, cited
from sosproof.errors import InputError, TooLarge
from sosproof.exact.instances import Instantiation, whole
from sosproof.exact.terms import ZERO, merged, squares, times
from sosproof.lemmas import symbols
from sosproof.lemmas.steps import WrongStep, as_theorem, checked, in_fixed_order, renaming


def at(theorem: Theorem, values: Mapping[Any, object] | None = None, /, **named: object) -> Theorem:
    """The ordinary theorem for given sizes and data: `at(t, N=100, d=3, X=array)`.

    Hypotheses that the data settle are checked and dropped. The theorem's own constants, and their
    sizes, need not be given.

    Parameters
    ----------
    theorem : Theorem
    values, **named : sizes, numbers, polynomials or arrays, by name
        An array gives its sizes too. A symbol with no value becomes variables, such as w[0]. A
        free index of the conclusion takes a place from 0; by default they count up from there.
    """
    return unrolled(as_theorem(theorem), {**(values or {}), **named})


@uncollected()
def unrolled(
    theorem: Theorem, values: Mapping[Any, object], parameters: Iterable[str] = ()
) -> Theorem:
    given = {getattr(key, "name", str(key)): value for key, value in values.items()}
    free = sorted(free_indices(theorem.conclusion))
    relations = [theorem.conclusion, *theorem.hypotheses]
    # An index may share its name with a size or a symbol, which then gets the value.
    places = given.keys() - set(signature_of(relations)).union(*map(symbols_in, relations))
    chosen = {i: whole(i.name, given[i.name], 0) for i in free if i.name in places}
    used = {i.name for i in chosen}
    own = {x: value for x, value in given.items() if x not in used}
    data = Instantiation(relations, own, theorem.constants)
    for name in sorted(data.names.difference(data.values)):
        if (below := symbols.denominator(name)) and below.variables & data.values.keys():
            data.values[name] = symbols.reciprocal(below.substitute(data.values))
    if odd := [i for i, k in chosen.items() if k >= data.sizes[i.size]]:
        raise InputError(f"{odd[0].name} counts from 0, and must be less than {odd[0].size}")
    for hypothesis in in_fixed_order(theorem.hypotheses):
        if any(not g.variables and not g.holds_at({}) for g in data.instances(hypothesis)):
            raise WrongStep(f"the hypothesis {brief(hypothesis)} is false at these values")
    place = {
        i: [j.size for j in free[:k]].count(i.size) % data.sizes[i.size] for k, i in enumerate(free)
    }
    assumed: Callable[[Hypothesis], Step] = cache(Assume)
    proved = derive([theorem.step], theorem.parameters)
    scope = _Scope(proved, data, lambda g, place: assumed(data.relation(g, place)))
    try:
        step = scope.step(theorem.step, place | chosen)
    except RecursionError:
        raise TooLarge("the proof is too deep to unroll") from None
    return checked(step, (), [*data.unset(theorem.parameters & data.names), *parameters])


class _Scope:
    """Unrolls steps under one meaning of their symbols. A lemma gets a scope for each instance."""

    def __init__(
        self,
        proved: Mapping[Step, Theorem],
        unrolling: Unrolling,
        assumed: Callable[[Hypothesis, Place], Step],
    ) -> None:
        self.proved, self.unrolling, self.assumed = proved, unrolling, assumed
        self.free = cache(lambda step: sorted(free_indices(proved[step].conclusion)))
        self.conclusion, self.proof = cache(self._conclusion), cache(self._proof)
        self.inner, self.is_ordinary = cache(self._inner), cache(self._is_ordinary)
        self.numbers: dict[Step, int] = {}  # to give a product's premises one order

    def step(self, step: Step, place: Place) -> Step:
        return self.proof(step, self.values(step, place))

    def values(self, step: Step, place: Place, new: Mapping[Index, Index] = {}) -> tuple[int, ...]:
        """An index that only premises hold may be anything."""
        return tuple(place.get(new.get(i, i), 0) for i in self.free(step))

    def number(self, step: Step, values: tuple[int, ...]) -> fmpq | None:
        """If it concludes a true relation between numbers, its value. That needs no proof."""
        g = self.conclusion(step, values)
        return g.entries[0].constant if not g.degree and g.holds_at({}) else None

    def _conclusion(self, step: Step, values: tuple[int, ...]) -> Hypothesis:
        return self.unrolling.relation(self.proved[step].conclusion, self._place(step, values))

    def _place(self, step: Step, values: tuple[int, ...]) -> Place:
        return defaultdict(int, zip(self.free(step), values, strict=True))

    def _proof(self, step: Step, values: tuple[int, ...]) -> Step:
        claim, place = self.conclusion(step, values), self._place(step, values)
        if isinstance(claim, Relation) and (c := self.number(step, values)) is not None:
            return Identity(claim, (times(c),) if c else ())
        match step:
            case Assume():
                return self.assumed(step.hypothesis, place)
            case Instance():
                return self._instance(step, place)
            case Cases():
                p = self.unrolling.polynomial(step.polynomial, place)
                for sign, branch in step.branches:
                    if not p.degree and compare(p, sign, ZERO).holds_at({}):
                        return self._branch(step, branch, place)
                branches = ((sign, self._branch(step, b, place)) for sign, b in step.branches)
                return Cases(p, tuple(branches), step.name)
            case Computed():
                return self._computed(step)
        assert isinstance(claim, Relation)
        m, unit = step.multiplier, fmpq(1)
        if m and (c := self.number(m, self.values(m, place))):
            m, unit = None, 1 / c
        up, down = (own and self._terms(own, place, unit) for own in (step.terms, step.converse))
        return Identity(claim, up or (), m and self.step(m, place), down, step.name)

    def _computed(self, step: Computed) -> Step:
        """Its lemma speaks of the entries of the symbols that are no constants."""
        assert step.lemma, "or it would be a relation between numbers"
        lemma, values = self.proved[step.lemma], {}
        for x in variables_of([lemma.conclusion, *lemma.hypotheses]):
            stem, at = Variable.named(x).stem, Variable.named(x).index
            is_entry = stem in symbols_in(step.conclusion) or any(
                stem in symbols_in(self.proved[d].conclusion) for d in step.discharges
            )
            entry = (stem, tuple(map(int, at))) if is_entry else (x, ())
            values[x] = Polynomial(self.unrolling.entry(*entry))
        proofs = {self.conclusion(d, ()): self.proof(d, ()) for d in step.discharges}
        if not lemma.constants:
            return Instance(step.lemma, values, tuple(proofs.values()), step.name)

        def value(x: str, at: tuple[int, ...]) -> Terms:
            return values[x].terms if x in values else self.unrolling.entry(x, at)

        def assumed(g: Hypothesis, place: Place) -> Step:
            return proofs.get(g := inner.relation(g, place)) or Assume(g)

        inner = Unrolling(self.unrolling.sizes, value)
        return _Scope(self.proved, inner, assumed).step(step.lemma, {})

    def _branch(self, cases: Cases, branch: Step, place: Place) -> Step:
        """It may conclude the same under other names."""
        new = renaming(self.proved[branch].conclusion, self.proved[cases].conclusion)
        return self.proof(branch, self.values(branch, place, new))

    def _terms(self, terms: Sequence[Term], place: Place, unit: fmpq) -> tuple[Term, ...]:
        found: list[Term] = []
        factors: dict[Step, list[Polynomial]] = defaultdict(list)
        for term in (t if isinstance(t, Summed) else Summed(t) for t in terms):
            sizes = self.unrolling.sizes
            if prod(sizes[i.size] for i in term.over) > MAX_TERMS:
                raise TooLarge(f"the unrolled proof would be past the limit of {MAX_TERMS:,} terms")
            weight = prod((fmpq(sizes[n]) ** k for n, k in term.sizes.items()), start=unit)
            for own, copies in self._places(term):
                here = defaultdict(int, {**place, **own})
                moves = zip(cited(term), term.renamings or [{}] * len(cited(term)), strict=True)
                premises = [(step, self.values(step, here, new)) for step, new in moves]
                for each in self._summand(term.term, premises, here, weight * copies):
                    if isinstance(each, Multiple):
                        factors[each.premise].append(each.factor)
                    else:
                        found.append(each)
        return *merged(found), *(Multiple(total(hs), step) for step, hs in factors.items())

    def _places(self, term: Summed) -> Iterator[tuple[Place, int]]:
        """If a term over pairs is the same at (i, j) and (j, i), one of them stands for both."""
        places = self.unrolling.places(term.over)
        if len(term.over) != 2 or not self._is_symmetric(term):
            return ((place, 1) for place in places)
        i, j = term.over
        return ((p, 1 + (p[i] < p[j])) for p in places if p[i] <= p[j])

    def _is_symmetric(self, term: Summed) -> bool:
        (i, j), inner = term.over, term.term
        if i.size != j.size or not isinstance(inner, Product):
            return False
        factors = [self.proved[step].conclusion.entries[0] for step in inner.premises]
        renamed = map(Polynomial.renamed, factors, term.renamings) if term.renamings else factors
        value = product([inner.sigma.expand(), *renamed])
        return value.normal().same(value.renamed({i: j, j: i}))

    def _summand(
        self,
        term: Summand,
        premises: list[tuple[Step, tuple[int, ...]]],
        place: Place,
        weight: fmpq,
    ) -> Iterator[Summand]:
        unrolled = self.unrolling.polynomial
        if isinstance(term, Multiple):
            if self.number(*premises[0]) is None and (h := unrolled(term.factor, place)):
                yield Multiple(h * weight, self.proof(*premises[0]))
        elif isinstance(term, MatrixTerm):
            yield from self._matrix_term(term, place, weight)
        else:
            numbers = [self.number(*premise) for premise in premises]
            weight *= prod(c for c in numbers if c is not None)
            roots = [(w * weight, unrolled(p, place)) for w, p in explicit(term.sigma)]
            if weight and any(p for _, p in roots):
                steps = [
                    self.proof(*each)
                    for each, c in zip(premises, numbers, strict=True)
                    if c is None
                ]
                steps.sort(key=lambda step: self.numbers.setdefault(step, len(self.numbers)))
                yield squares(((w, p if p.lead > 0 else -p) for w, p in roots), *steps)

    def _matrix_term(self, term: MatrixTerm, place: Place, weight: fmpq) -> Iterator[Summand]:
        size = getattr(self.proved[term.premise].conclusion, "size", "")
        rows = list(self.unrolling.places(matrix_axes(size)[:1] if size else ()))
        matrix = self.conclusion(term.premise, ())
        for w, u in term.vectors:
            places = (defaultdict(int, {**place, **row}) for row in rows)
            vector = tuple(self.unrolling.polynomial(p, here) for here in places for p in u)
            if self.number(term.premise, ()) is not None:
                from sosproof.exact.factoring import sum_of_squares  # which imports NumPy

                numbers = fmpq_mat([[p.constant for p in row] for row in matrix.rows])
                sigma = sum_of_squares(vector, numbers * (w * weight))
                assert sigma is not None, "the matrix is semidefinite"
                yield Product(sigma)
            else:
                yield MatrixTerm(((w * weight, vector),), self.proof(term.premise, ()))

    def _instance(self, step: Instance, place: Place) -> Step:
        new = operations.new_indices({x: p.terms for x, p in step.substitution.items()})
        scope = self.inner(step, tuple((i, place.get(i, 0)) for i in sorted(new)))
        lemma = self.proved[step.lemma]
        names = sorted(variables_of([lemma.conclusion, *lemma.hypotheses]))
        if lemma.parameters.isdisjoint(names) and self.is_ordinary(step.lemma):
            values = {x: Polynomial(scope.unrolling.entry(x, ())) for x in names}
            if _is_plain_sum(step.lemma):
                return Instance(step.lemma, values, (), step.name)
            # Linear values keep its degree, so all the instances can share one proof.
            if lemma.putinar and not step.discharges and {p.degree for p in values.values()} == {1}:
                given = in_fixed_order(lemma.hypotheses)
                if all(scope.unrolling.relation(g, {}).degree for g in given):
                    proofs = (scope.assumed(g, {}) for g in given)
                    discharges = tuple(p for p in proofs if not isinstance(p, Assume))
                    return Instance(step.lemma, values, discharges, step.name)
        return scope.step(step.lemma, place)

    def _is_ordinary(self, lemma: Step) -> bool:
        """Whether no step of its proof holds a sum, an index or a constant."""
        try:
            require_fixed_sizes({step: self.proved[step] for step in in_order([lemma])})
        except InputError:
            return False
        return True

    def _inner(self, step: Instance, new: tuple[tuple[Index, int], ...]) -> _Scope:
        formals = {
            (operations.formal(x) if isinstance(x, Component) else (x, ())): p
            for x, p in step.substitution.items()
        }
        values = {symbol: (indices, p) for (symbol, indices), p in formals.items()}
        proofs = {self.proved[d].conclusion: d for d in step.discharges}

        @cache
        def entry(symbol: str, at: tuple[int, ...]) -> Terms:
            if symbol not in values:
                return self.unrolling.entry(symbol, at)
            indices, p = values[symbol]
            return self.unrolling.of(p.terms, dict(new) | dict(zip(indices, at, strict=True)))

        @cache
        def substituted(g: Hypothesis, _: object) -> tuple[Hypothesis, dict[Index, Index]]:
            apart = {i: fresh(i.size) for i in free_indices(g)}
            renamed = (
                Relation(g.polynomial.renamed(apart), g.sign) if isinstance(g, Relation) else g
            )
            return renamed.instance(step.substitution), apart

        def assumed(original: Hypothesis, place: Place) -> Step:
            g, apart = substituted(original, original.entries)  # equal ones may differ in names
            here = dict(new) | {j: place[i] for i, j in apart.items()}
            if (proof := proofs.get(g)) is None:
                return self.assumed(g, here)
            return self.proof(
                proof, self.values(proof, here, renaming(self.proved[proof].conclusion, g))
            )

        unrolling = Unrolling(self.unrolling.sizes, entry) if values else self.unrolling
        return _Scope(self.proved, unrolling, assumed)


def _is_plain_sum(step: Step) -> bool:
    """Whether it is one sum of squares, with no index. Its instances are short as they are."""
    if not isinstance(step, Identity) or step.multiplier or step.converse:
        return False
    sums = [t.sigma for t in step.terms if isinstance(t, Product) and not t.premises]
    roots = (p for sigma in sums for _, p in explicit(sigma))
    return len(sums) == len(step.terms) and not any(p.is_indexed for p in roots)
