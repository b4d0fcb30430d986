"""Applies lemmas for every N and d to one data set, which the kernel then holds as constants."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from math import floor, log2
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof._arrays import Floats
from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, variable, variables_of
from sosproof.core.algebra.data import Rationals
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums.constants import Constant, Definition, Table
from sosproof.core.algebra.sums.contraction import Contraction
from sosproof.core.algebra.sums.tensors import Tensor, symbols_in
from sosproof.core.kernel import (
    Assume,
    Cases,
    Certificate,
    Computed,
    Identity,
    Instance,
    Product,
    Step,
    Theorem,
    in_order,
)
from sosproof.exact.factoring import sum_of_squares
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ONE
from sosproof.lemmas.context import Context
from sosproof.lemmas.steps import WrongStep, in_fixed_order


class DataProof:
    """Collects the constants and the steps of a proof. The kernel checks them once, at the end."""

    def __init__(self) -> None:
        self.constants: list[Constant] = []
        self.parameters: set[str] = set()
        self.contraction = Contraction()
        self.computed = cache(self._computed)
        self._counts = Counter[str]()

    def table(self, name: str, entries: Rationals, *sizes: str, scale: fmpq | int = 1) -> Tensor:
        """A constant with these exact entries. If its name is taken, it gets a number."""
        numbers = tuple(map(fmpq, entries.ravel().tolist()))
        return self._add(Table(self._unused(name), sizes, entries.shape, numbers, fmpq(scale)))

    def rounded(
        self,
        name: str,
        values: Floats,
        *sizes: str,
        bits: int = 24,
        up: bool = False,
        scale: fmpq | int = 1,
    ) -> Tensor:
        """`scale` times numbers of so many bits at most, near these floats or just above them."""
        shift = bits - 1 - floor(log2(np.abs(values).max() or 1))
        whole = (np.ceil if up else np.rint)(np.ldexp(values, shift)).astype(np.int64)
        return self.table(name, whole, *sizes, scale=scale * fmpq(2) ** -shift)

    def define(self, name: str, value: Tensor) -> Tensor:
        """A constant that the checker works out from earlier ones, so that no file holds it."""
        at = tuple(value.indices())
        return self._add(Definition(self._unused(name), at, value.entry(*at)))

    def exact(self, value: Tensor | Polynomial) -> Any:
        """The rational value of an expression in constants: a number, or an array."""
        whole, denominator = self._whole(value)
        return whole * fmpq(1, denominator)

    def floats(self, value: Tensor | Polynomial) -> Any:
        whole, denominator = self._whole(value)
        return np.asarray(whole / denominator, dtype=float)

    def _computed(self, relation: Relation) -> Fact:
        """A relation between constants, which the kernel will work out."""
        return Fact(relation, Computed(relation, self.constants))

    def ordinary(self, relation: Relation, prove: Callable[[Relation], Step], *given: Fact) -> Fact:
        """A relation with variables, by a proof of what it is once the constants are put in."""
        lemma = prove(self.contraction.relation(relation))
        return Fact(relation, Computed(relation, self.constants, lemma, _steps(given)))

    def quadratic(self, relation: Relation) -> Fact:
        """An inequality of degree 2 in its variables, that holds for all their values."""
        return self.ordinary(relation, _by_gram_matrix)

    def apply(self, lemma: Theorem, values: Mapping[Any, object], *facts: Fact) -> Fact:
        """An instance of a lemma, with the facts for some of its hypotheses.

        Those that come to hold only constants are computed. Any others stay hypotheses.
        """
        substitution = self.substitution(lemma, values)
        proofs: dict[Hypothesis, Fact] = {fact.relation: fact for fact in facts}
        wanted = [g.instance(substitution) for g in in_fixed_order(lemma.hypotheses)]
        if odd := proofs.keys() - set(wanted):
            raise WrongStep(f"the lemma does not assume {brief(odd.pop())}")
        for g in wanted:
            if isinstance(g, Relation) and symbols_in(g) <= self.contraction.constants.keys():
                proofs.setdefault(g, self.computed(g))
        step = Instance(lemma.step, substitution, _steps(proofs.values()))
        return Fact(lemma.conclusion.instance(substitution), step)

    def substitution(self, lemma: Theorem, values: Mapping[Any, object]) -> dict[str, Polynomial]:
        """The values as `instance` takes them, to state a hypothesis that is yet to be proved."""
        self.parameters |= lemma.parameters
        context = Context()
        context.parameters = frozenset(self.parameters)
        return context.substitution(lemma, values)

    def certificate(self, theorems: Mapping[str, Step], subject: Mapping[str, str]) -> Certificate:
        """It ends the proof. Definitions and tables that no step mentions are dropped."""
        used: set[str] = set()
        for step in in_order(theorems.values()):
            used.update(*map(symbols_in, _written_in(step)))
        for constant in reversed(self.constants):
            if constant.symbol in used and isinstance(constant, Definition):
                used |= symbols_in(constant.value)
        idle = {constant.symbol for constant in self.constants} - used
        self.constants[:] = [c for c in self.constants if c.symbol in used]
        return Certificate(dict(theorems), frozenset(self.parameters - idle), dict(subject))

    def _add(self, constant: Constant) -> Tensor:
        self.contraction.include(constant)
        self.constants.append(constant)
        self.parameters.add(constant.symbol)
        return Tensor.symbol(constant.symbol, constant.sizes)

    def _unused(self, name: str) -> str:
        self._counts[name] += 1
        return name if self._counts[name] == 1 else f"{name}_{self._counts[name]}"

    def _whole(self, value: Tensor | Polynomial) -> tuple[Any, int]:
        at = value.indices() if isinstance(value, Tensor) else []
        found = self.contraction.array(value.entry(*at) if isinstance(value, Tensor) else value, at)
        assert found.monomials == ((),), "it holds only constants"
        return found.values[..., 0][()], found.denominator


def _steps(facts: Iterable[Fact]) -> tuple[Step, ...]:
    return tuple(fact.step for fact in facts)


def _written_in(step: Step) -> Sequence[Polynomial]:
    if isinstance(step, Instance):
        return list(step.substitution.values())
    if isinstance(step, Cases):
        return [step.polynomial]
    return (step.hypothesis if isinstance(step, Assume) else step.conclusion).entries


def _by_gram_matrix(claim: Relation) -> Step:
    assert claim.sign is Sign.NONNEGATIVE and claim.degree <= 2
    terms, names = claim.polynomial.terms, variables_of([claim])
    basis = [*map(variable, names), *[ONE] * any(len(m) < 2 for m in terms)]
    place, gram = {x: k for k, x in enumerate(names)}, fmpq_mat(len(basis), len(basis))
    for m, c in terms.items():
        i, j, *_ = *map(place.__getitem__, m), len(names), len(names)
        gram[i, j] = gram[j, i] = c if i == j else c / 2
    if (sigma := sum_of_squares(basis, gram)) is None:
        raise WrongStep(f"the quadratic in {brief(claim)} takes negative values")
    return Identity(claim, (Product(sigma),))
