"""Derivations as on paper: a system, lemmas applied to it, and chains of inequalities."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from flint import fmpq

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Polynomial, Relation, Sign, compare
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums.tensors import averaging, symbols_in
from sosproof.core.algebra.sums.unrolling import free_indices
from sosproof.core.kernel import Theorem
from sosproof.core.syntax import PolynomialLike, Polynomials, RelationLike
from sosproof.errors import InputError
from sosproof.exact.terms import ONE
from sosproof.lemmas.context import Context, substituted
from sosproof.lemmas.steps import (
    WrongStep,
    as_theorem,
    combination,
    in_fixed_order,
    named,
    relation_of,
    summed,
    theorems_in,
)


class Proof(NotebookDisplay):
    """A derivation from `given`, checked step by step.

    Its theorems assume only `given`, the bounds on its parameters and the definitions of its
    symbols.

    Parameters
    ----------
    given : relations, optional
    parameters : list of Parameter or str, optional
        Symbols that count toward no degree, such as `"psi > 0"`.
    time_limit : float or None
        In seconds, for each call of the prover.
    """

    def __init__(
        self, given: RelationLike = (), parameters: Polynomials = (), time_limit: float | None = 60
    ) -> None:
        self._context = Context(given, parameters, time_limit, closed=True)
        self._steps = 0

    def have(
        self,
        claim: RelationLike,
        by: Theorem | Iterable[Any] | None = None,
        *,
        using: Theorem | Iterable[Any] | None = None,
        degree: int | None = None,
        name: str = "",
    ) -> Theorem:
        """Establish a claim, which later steps then know.

        Parameters
        ----------
        claim : relation
            With neither `by` nor `using`, it is a hypothesis, or the prover derives it from what is
            known.
        by : Theorem or list of them, optional
            The claim must be a sum of multiples of these, up to terms of evident sign and the
            known equations that have indices.
        using : Theorem or list of them, optional
            The prover derives the claim from these.
        degree : int, optional
            That of the proof that the prover looks for.
        name : str, optional
            The step's name, in an error and in the saved proof.
        """
        theorem = named(self._step(claim, by, using, degree, name), name)
        self._context.add(theorem)
        return theorem

    def given(self, relations: RelationLike) -> list[Theorem]:
        """Several hypotheses as theorems: `given(system["noise"])`."""
        context = self._context
        with self._named(""):
            return list(map(context.established, context.relations(relations)))

    def apply(
        self,
        lemma: Theorem,
        values: Mapping[Any, Polynomials] | None = None,
        /,
        **more: Polynomials,
    ) -> Theorem:
        """Instantiate a lemma, and discharge its hypotheses from what is known."""
        with self._named(""):
            return self._applied(as_theorem(lemma), {**(values or {}), **more})

    def chain(self, start: PolynomialLike) -> Chain:
        """Begin a chain such as `proof.chain(a).ge(b, by=lemma).ge(c).qed()`."""
        return Chain(self, self._context.polynomial(start))

    def _step(
        self, claim: object, by: object, using: object, degree: int | None, name: str
    ) -> Theorem:
        context = self._context
        if by is not None and using is not None:
            raise InputError("a step takes `by` or `using`, not both")
        with self._named(name):
            if by is None and using is None:
                read = context.relation(claim)
                if read in context.known:
                    return context.theorem(read)
                return context.established(context.claim(read), degree)
            wanted = context.claim(claim)
            cited = [self._applied(t, {}) for t in theorems_in(using if by is None else by)]
            if by is not None:
                return self._combined(wanted, cited)
            for theorem in cited:
                context.add(theorem)
            given = [theorem.conclusion for theorem in cited]
            symbols = context.parameters & set().union(*map(symbols_in, [wanted, *given]))
            given += [g for g in context.known if symbols_in(g) <= symbols]
            return context.by_prover(wanted, list(dict.fromkeys(given)), degree)

    def _combined(self, claim: Relation, cited: list[Theorem]) -> Theorem:
        """If need be, each theorem is summed or averaged over the indices that the claim lacks."""
        extra = [sorted(free_indices(t.conclusion) - free_indices(claim)) for t in cited]
        failures = []
        for scale in (None, averaging, lambda _: ONE) if any(extra) else [None]:
            pairs = zip(cited, extra, strict=True)
            try:
                by = [summed(t, own, scale(own)) if scale and own else t for t, own in pairs]
                return self._context.combined(claim, by)
            except WrongStep as error:
                failures.append(error)
        raise min(failures, key=lambda error: len((error.residual or ONE).terms))

    def _applied(self, lemma: Theorem, values: Mapping[Any, object]) -> Theorem:
        context = self._context
        found = context.substitution(lemma, values) if values else {}
        hypotheses = (
            {substituted(h, found) for h in lemma.hypotheses} if found else lemma.hypotheses
        )
        proofs = []
        for hypothesis in in_fixed_order(hypotheses):
            try:
                if hypothesis not in context.known:
                    context.define_symbols([hypothesis])
                proofs.append(context.established(hypothesis))
            except WrongStep as error:
                cause = f"a hypothesis of the lemma is not met: {error.cause}"
                raise WrongStep(cause, error.residual, error.counterexample) from None
        return context.instance(lemma, found, proofs)

    @contextmanager
    def _named(self, name: str) -> Iterator[None]:
        self._steps += 1
        try:
            yield
        except WrongStep as error:
            label = f"step {self._steps} ({name})" if name else f"step {self._steps}"
            raise WrongStep(error.cause, error.residual, error.counterexample, label) from None


def _link(symbol: str) -> Any:
    def link(
        self: Chain,
        side: PolynomialLike,
        by: Theorem | Iterable[Any] | None = None,
        *,
        using: Theorem | Iterable[Any] | None = None,
        degree: int | None = None,
        name: str = "",
    ) -> Chain:
        direction = symbol[0].strip("=") or self.direction
        if self.direction not in ("", direction):
            raise InputError(f"a chain of {self.direction}= cannot go on with {symbol}")
        end = self.proof._context.polynomial(side)
        label = name or f"link {len(self.links) + 1}, {symbol} {brief(end, 60)}"
        theorem = self.proof._step(compare(self.end, symbol, end), by, using, degree, label)
        theorem = named(theorem, name)
        return replace(self, end=end, direction=direction, links=(*self.links, theorem))

    link.__doc__ = f"Go on with `{symbol} side`, justified as in `Proof.have`."
    return link


@dataclass(frozen=True, eq=False, repr=False)
class Chain(NotebookDisplay):
    """a >= b >= c ..., with each link checked as it is added."""

    proof: Proof
    end: Polynomial
    direction: str = ""
    links: tuple[Theorem, ...] = ()

    ge, gt, le, lt, eq = map(_link, (">=", ">", "<=", "<", "="))

    def qed(self) -> Theorem:
        """The relation between the two ends."""
        if not self.links:
            raise InputError("the chain has no link")
        turn = fmpq(-1 if self.direction == "<" else 1)
        theorem = combination(
            [(turn if relation_of(t).sign is Sign.ZERO else fmpq(1), t) for t in self.links]
        )
        self.proof._context.add(theorem)
        return theorem

    def __repr__(self) -> str:
        return f"<Chain of {len(self.links)} links, now at {brief(self.end)}>"
