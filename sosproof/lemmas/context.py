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
from sosproof.core.algebra.relation import linked
from sosproof.core.kernel import Assume, Instance, Theorem
from sosproof.core.syntax import Reader, is_list
from sosproof.errors import InputError
from sosproof.lemmas import symbols
from sosproof.lemmas.facts import Facts
from sosproof.lemmas.parametric import prove_for_fixed
from sosproof.lemmas.steps import WrongStep, as_theorem, checked, in_fixed_order
from sosproof.search import Result, Status, prove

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
        listed = [parameters] if isinstance(parameters, str | Polynomial) else parameters
        if not isinstance(listed, Iterable):
            raise InputError(f"expected a list of parameters, not {brief(repr(parameters))}")
        for item in listed:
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

    def declare(self, value: Polynomial) -> None:
        self.parameters |= value.variables
        for hypothesis in symbols.hypotheses_of(value):
            self.add(hypothesis)

    def suppose(self, given: object) -> list[Hypothesis]:
        """Read relations, and add them as hypotheses."""
        relations, assumed = self._read(() if given is None else given)
        self._assume(relations := list(dict.fromkeys([*relations, *assumed])))
        return relations

    def polynomial(self, source: object) -> Polynomial:
        p = (reader := Reader()).expression(source)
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
        names = claim.variables
        near = [g for g in self.known if g.variables <= names]
        # A claim with no variable can follow only from a contradiction, which may be anywhere.
        related = linked(names, self.known) if names else list(self.known)
        if len(related) > len(near):
            with suppress(WrongStep):
                return self.by_prover(claim, near, degree)
        return self.by_prover(claim, related, degree)

    def by_prover(
        self, claim: Relation, given: Sequence[Hypothesis], degree: int | None
    ) -> Theorem:
        """Call the prover with some of the known relations."""
        result = prove(claim, given, degree, self.time_limit)
        if degree is None and result.theorem and not (result.theorem.putinar or result.vacuous):
            result = next(filter(None, self._putinar(claim, result.theorem)), result)
        theorem, reason = result.theorem, result.reason
        fixed = self.parameters.intersection(variables_of([claim, *given]))
        if fixed and degree is not None and result.status is Status.UNKNOWN:
            # The prover counted the parameters toward the degree, so its answer settles nothing.
            theorem = prove_for_fixed(fixed, claim, given, degree, self.time_limit)
            names = brief(", ".join(sorted(fixed)))
            reason = f"found no proof of degree {degree} for fixed {names}, though one may exist"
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
        if len(variables_of([claim, *given])) <= FEW_VARIABLES and least <= LOW_DEGREE:
            for degree in range(least, least + 4):
                yield prove(claim, given, degree, self.time_limit)

    def instance(
        self, lemma: Theorem, values: Mapping[str, Polynomial], proofs: Iterable[Theorem]
    ) -> Theorem:
        proofs = [proof for proof in proofs if not isinstance(proof.step, Assume)]
        step = lemma.step
        if values or proofs:
            step = Instance(step, values, tuple(proof.step for proof in proofs))
        elif self.parameters <= lemma.parameters:
            return lemma
        return checked(step, [lemma, *proofs], self.parameters)

    def substitution(self, lemma: Theorem, values: Mapping[Any, object]) -> dict[str, Polynomial]:
        """The value of each variable. An array gives many, and a value for ψ gives 1/ψ too."""
        names = variables_of([as_theorem(lemma).conclusion, *lemma.hypotheses])
        every = set(names)
        found: dict[str, Polynomial] = {}
        for key, value in values.items():
            entries = _entries(str(key), value)
            wanted = {str(key)} & every or {x for x in names if x.startswith(f"{key}[")}
            if not wanted:
                raise InputError(f"the theorem has no {key}, only: {brief(', '.join(names))}")
            if wanted != entries.keys():
                raise InputError(
                    f"{key} has {len(wanted):,} entries in the theorem, "
                    f"and a value of another shape, with {len(entries):,}, was given"
                )
            found |= {name: self.polynomial(entry) for name, entry in entries.items()}
        parameters = self.parameters | lemma.parameters
        for name, p in list(found.items()):
            if name in lemma.parameters and not p.variables <= parameters:
                raise InputError(f"{name} is a parameter, so {brief(p)} must be one too")
        for name in (name for name in names if name not in found):
            if (below := symbols.denominator(name)) and below.variables & found.keys():
                self.positive(below := below.substitute(found))
                found[name] = self.polynomial(symbols.reciprocal(below))
        return found

    def _read(self, source: object) -> tuple[list[Hypothesis], list[Hypothesis]]:
        """The relations, lowered, and what they assume: signs of SymPy symbols, and definitions."""
        written, relations = (reader := Reader()).written(source), list[Hypothesis]()

        def lowered(p: Polynomial) -> Polynomial:
            p, definitions = symbols.lowered(p, self.parameters)
            reader.assumptions += definitions
            return p

        for r in written:
            if isinstance(r, Relation):
                relations.append(Relation(lowered(r.polynomial), r.sign))
            else:
                relations.append(
                    MatrixInequality(tuple(tuple(map(lowered, row)) for row in r.rows))
                )
        return relations, reader.assumptions

    def _assume(self, hypotheses: Sequence[Hypothesis]) -> None:
        for hypothesis in hypotheses:
            self.add(hypothesis)
        self.define_symbols(hypotheses)


def _entries(name: str, value: object, index: tuple[str, ...] = ()) -> dict[str, object]:
    if not is_list(value):
        return {Variable(name, index).name: value}
    parts = (_entries(name, part, (*index, str(i))) for i, part in enumerate(value))
    return {key: entry for part in parts for key, entry in part.items()}
