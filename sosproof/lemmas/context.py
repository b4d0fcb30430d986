"""The setting of a derivation: it reads formulas, calls the prover and applies lemmas."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from sosproof.core.algebra import (
    Hypothesis,
    MatrixInequality,
    Polynomial,
    Relation,
    Variable,
    variable,
    variables_of,
)
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import is_indexed, linked
from sosproof.core.algebra.sums import operations
from sosproof.core.algebra.sums.components import Component, fresh
from sosproof.core.algebra.sums.tensors import (
    Tensor,
    atom,
    named_index,
    named_indices,
    names_in,
    symbols_in,
)
from sosproof.core.algebra.sums.unrolling import free_indices, signature_of
from sosproof.core.kernel import Assume, Instance, Theorem
from sosproof.core.syntax import Reader, is_list
from sosproof.core.syntax.scope import Scope
from sosproof.errors import InputError
from sosproof.lemmas import symbols
from sosproof.lemmas.facts import Facts
from sosproof.lemmas.steps import (
    WrongStep,
    as_theorem,
    checked,
    in_fixed_order,
    relation_of,
    renamed,
)
from sosproof.search import Result, prove

FEW_VARIABLES, LOW_DEGREE = 3, 6  # within these, asking the prover again costs little


class Context(Facts):
    """Known facts, with the prover.

    A divisor must be positive. If that cannot be shown it is assumed, unless `closed` is true.
    """

    def __init__(
        self,
        given: object = (),
        parameters: object = (),
        time_limit: float | None = 60,
        closed: bool = False,
    ) -> None:
        super().__init__()
        self.time_limit, self.closed = time_limit, closed
        self.scope = Scope()  # so that a text can use the indices that the facts have
        listed = [parameters] if isinstance(parameters, str | Polynomial | Tensor) else parameters
        if not isinstance(listed, Iterable):
            raise InputError(f"expected a list of parameters, not {brief(repr(parameters))}")
        for item in listed:
            if isinstance(item, Tensor):
                self.parameters |= Reader().parameters(item)
            else:
                self.declare(item if isinstance(item, Polynomial) else symbols.parameter(item))
        self.suppose(given)

    @staticmethod
    def of_theorem(theorem: Theorem) -> Context:
        """A context that knows the theorem's hypotheses and parameters."""
        context = Context()
        context.parameters = as_theorem(theorem).parameters
        for hypothesis in in_fixed_order(theorem.hypotheses):
            context.add(hypothesis)
        context.define_symbols([theorem.conclusion] if theorem.parameters else [])
        return context

    def add(self, fact: Hypothesis | Theorem) -> None:
        super().add(fact)
        for p in (fact.conclusion if isinstance(fact, Theorem) else fact).entries:
            self.scope.learn(p)

    def declare(self, value: Polynomial) -> None:
        self.parameters |= symbols_in(value)
        for hypothesis in symbols.hypotheses_of(value):
            self.add(hypothesis)

    def suppose(self, given: object) -> list[Hypothesis]:
        """Read relations, and add them as hypotheses."""
        relations, assumed = self._read(() if given is None else given)
        self._assume(relations := list(dict.fromkeys([*relations, *assumed])))
        return relations

    def polynomial(self, source: object) -> Polynomial:
        p = (reader := Reader(scope=self.scope)).expression(source)
        if isinstance(p, symbols.Parameter):
            self.declare(p)
        p, definitions = symbols.lowered(p, self.parameters)
        self._assume([*reader.assumptions, *definitions])
        self.define_symbols([p])
        return p

    def relations(self, source: object) -> list[Hypothesis]:
        relations, assumed = self._read(source)
        self._assume(assumed)
        self.define_symbols(relations)
        return relations

    def relation(self, source: object) -> Hypothesis:
        if len(relations := self.relations(source)) != 1:
            raise InputError(f"expected one relation, but found {len(relations)}")
        return relations[0]

    def claim(self, source: object) -> Relation:
        """A relation, with G ⪰ 0 stated as vᵀGv >= 0."""
        claim = self.relation(source)
        return claim if isinstance(claim, Relation) else claim.as_claim(variables_of(self.known))

    def define_symbols(self, things: Iterable[Hypothesis | Polynomial]) -> None:
        """Add the definitions of the roots and reciprocals that occur in them."""
        for name in symbols.defined(things):
            if symbols.radicand(name) is not None:
                self.define(name)
            elif name not in self.reciprocals and (p := symbols.denominator(name)) is not None:
                if (p * variable(name) == 1) in self.known and not p.variables <= self.parameters:
                    continue  # the reader has defined it, as an ordinary variable
                self.define_symbols([p])
                if not self.closed:
                    self.declare(p)
                    self.add(self.evident(p > 0) or (p > 0))
                elif not p.variables <= self.parameters:
                    raise InputError(f"cannot divide by {brief(p)}: declare its parameters first")
                self.define(name, self.positive(p))

    def positive(self, p: Polynomial) -> Theorem:
        """Prove that a divisor is positive."""
        try:
            return self.established(p > 0)
        except WrongStep as error:
            raise WrongStep(f"cannot divide by {brief(p)}: {error.cause}") from None

    def established(self, claim: Hypothesis, degree: int | None = None) -> Theorem:
        """Prove a claim. The prover first gets only the facts in the claim's own variables."""
        if theorem := self.evident(claim):
            return theorem
        if not isinstance(claim, Relation):
            raise WrongStep(f"{brief(claim)} is not among the hypotheses")
        names = symbols_in(claim)
        near = [g for g in self.known if symbols_in(g) <= names]
        # A claim with no variable can follow only from a contradiction, which may be anywhere.
        related = (
            linked(frozenset(names), self.known, key=symbols_in) if names else list(self.known)
        )
        related += (g for g in near if g.variables and not symbols_in(g))  # bounds on sizes
        if len(related) > len(near):
            with suppress(WrongStep):
                return self.by_prover(claim, near, degree)
        return self.by_prover(claim, related, degree)

    def by_prover(
        self, claim: Relation, given: Sequence[Hypothesis], degree: int | None
    ) -> Theorem:
        """Call the prover with some of the known relations."""
        fixed = self.parameters.intersection(set().union(*map(symbols_in, [claim, *given])))
        result = prove(claim, given, degree, self.time_limit, parameters=list(map(variable, fixed)))
        if degree is None and result.theorem and not (result.theorem.putinar or result.vacuous):
            result = next(filter(None, self._putinar(claim, result.theorem)), result)
        theorem, reason = result.theorem, result.reason
        if theorem is None:
            reason = reason.replace(f"{brief(claim)} fails", "it fails", 1)
            cause = f"cannot show {brief(claim)}: {reason}"
            raise WrongStep(cause, claim.polynomial, result.counterexample)
        if result.vacuous:
            warnings.warn(f"{brief(claim)}: {result.reason}", stacklevel=2)
        used = [self.theorem(g) for g in given if g in theorem.hypotheses]
        return self.instance(theorem, {}, used)

    def _putinar(self, claim: Relation, found: Theorem) -> Iterator[Result]:
        """Look for a Putinar proof too. With a case split, no later step would be one."""
        given = in_fixed_order(found.hypotheses)
        least = max(relation.degree for relation in (claim, *given))
        if (
            not self.scope
            and len(variables_of([claim, *given])) <= FEW_VARIABLES
            and least <= LOW_DEGREE
        ):
            for degree in range(least, least + 4):
                yield prove(claim, given, degree, self.time_limit)

    def instance(
        self, lemma: Theorem, values: Mapping[str, Polynomial], proofs: Iterable[Theorem]
    ) -> Theorem:
        proofs = [proof for proof in proofs if not isinstance(proof.step, Assume)]
        new = operations.new_indices({x: p.terms for x, p in values.items()})
        if shared := sorted(new & free_indices(lemma.conclusion)):
            # The kernel wants them apart, and the user means them to be the same.
            taken = {i.name for i in new} | names_in(relation_of(lemma).polynomial)
            other = named_index(shared[0].size, taken)
            found = self.instance(renamed(lemma, {shared[0]: other}), values, proofs)
            return renamed(found, {other: shared[0]})
        step = lemma.step
        if values or proofs:
            step = Instance(step, values, tuple(proof.step for proof in proofs))
        elif self.parameters <= lemma.parameters:
            return lemma
        return checked(step, [lemma, *proofs], self.parameters)

    def substitution(self, lemma: Theorem, values: Mapping[Any, object]) -> dict[str, Polynomial]:
        """The value of each variable. An array gives many, and a value for ψ gives 1/ψ too."""
        names = variables_of([as_theorem(lemma).conclusion, *lemma.hypotheses])
        every, shapes = set(names), signature_of([lemma.conclusion, *lemma.hypotheses])
        found: dict[str, Polynomial] = {}
        for key, value in values.items():
            if isinstance(key, Polynomial) and key.is_indexed:
                found[_formal(key)] = self.polynomial(value)
                continue
            if str(key) in shapes:
                found.update([self._symbol(str(key), shapes[str(key)], value)])
                continue
            entries = _entries(str(key), value)
            wanted = {str(key)} & every or {x for x in names if x.startswith(f"{key}[")}
            if not wanted:
                known = [x for x in names if not isinstance(x, Component)] + sorted(shapes)
                raise InputError(f"the theorem has no {key}, only: {brief(', '.join(known))}")
            if wanted != entries.keys():
                raise InputError(
                    f"{key} has {len(wanted):,} entries in the theorem, "
                    f"and a value of another shape, with {len(entries):,}, was given"
                )
            found |= {name: self.polynomial(entry) for name, entry in entries.items()}
        parameters = self.parameters | lemma.parameters
        for name, p in list(found.items()):
            (owner,) = symbols_in(variable(name))
            if owner in lemma.parameters and not symbols_in(p) <= parameters:
                raise InputError(f"{owner} is a parameter, so {brief(p)} must be one too")
        for name in (name for name in names if name not in found):
            if (below := symbols.denominator(name)) and below.variables & found.keys():
                self.positive(below := below.substitute(found))
                found[name] = self.polynomial(symbols.reciprocal(below))
        return found

    def _symbol(
        self, name: str, shape: tuple[str, ...] | None, value: object
    ) -> tuple[str, Polynomial]:
        """The general entry of an indexed symbol, and its value."""
        if shape is None or is_list(value):
            raise InputError(f"to fix the size or the entries of {name}, use the theorem's `at`")
        if isinstance(value, Tensor) and value.shape not in (None, shape):
            raise InputError(f"{name} has the shape {shape} in the theorem, not {value.shape}")
        p = value.entry(*map(fresh, shape)) if isinstance(value, Tensor) else self.polynomial(value)
        at = named_indices(shape, names_in(p))
        if isinstance(value, Tensor):
            p = self.polynomial(value.entry(*at))
        elif len(own := [i for i in p.free_indices if i.size in shape]) == 1 == len(shape):
            at = own
        elif own:
            raise InputError(f"say which index is which, as in {{{atom(name, at)}: value}}")
        return _formal(atom(name, at)), p

    def _read(self, source: object) -> tuple[list[Hypothesis], list[Hypothesis]]:
        """The relations, lowered, and what they assume: signs of SymPy symbols, and definitions."""
        written, relations = (
            (reader := Reader(scope=self.scope)).written(source),
            list[Hypothesis](),
        )

        def lowered(p: Polynomial) -> Polynomial:
            p, definitions = symbols.lowered(p, self.parameters)
            reader.assumptions += definitions
            return p

        for r in written:
            if isinstance(r, Relation):
                relations.append(Relation(lowered(r.polynomial), r.sign, typed=r.typed or r.text))
            else:
                relations.append(
                    MatrixInequality(tuple(tuple(map(lowered, row)) for row in r.rows), r.size)
                )
        return relations, reader.assumptions

    def _assume(self, hypotheses: Sequence[Hypothesis]) -> None:
        for hypothesis in hypotheses:
            self.add(hypothesis)
        self.define_symbols(hypotheses)


def _formal(entry: Polynomial) -> str:
    (m, c), *others = entry.terms.items()
    if others or c != 1 or len(m) != 1 or not isinstance(m[0], Component):
        raise InputError(f"only a symbol can be replaced, not {brief(entry)}")
    operations.formal(m[0])
    return m[0]


def substituted(relation: Hypothesis, values: Mapping[str, Polynomial]) -> Hypothesis:
    return relation.instance(values) if is_indexed(relation) else relation.substitute(values)


def _entries(name: str, value: object, index: tuple[str, ...] = ()) -> dict[str, object]:
    if not is_list(value):
        return {Variable(name, index).name: value}
    parts = (_entries(name, part, (*index, str(i))) for i, part in enumerate(value))
    return {key: entry for part in parts for key, entry in part.items()}
