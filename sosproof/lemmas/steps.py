"""Makes and checks single steps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Monomial, Polynomial, Relation, Sign, total
from sosproof.core.algebra.printing import brief
from sosproof.core.kernel import Certificate, Identity, Step, Term, Theorem, derive
from sosproof.core.syntax import is_list
from sosproof.errors import InputError, InvalidCertificate
from sosproof.exact.terms import scaled


class WrongStep(InvalidCertificate):
    """A step of a derivation does not follow. `residual` is what it leaves unexplained."""

    def __init__(
        self,
        cause: str,
        residual: Polynomial | None = None,
        counterexample: Mapping[str, Fraction | float] | None = None,
        step: str = "",
    ) -> None:
        super().__init__(cause, residual, counterexample, step)
        self.cause, self.step = cause, step
        self.residual, self.counterexample = residual, counterexample

    def __str__(self) -> str:
        text = f"{self.step}: {self.cause}" if self.step else self.cause
        return text if self.residual is None else f"{text}\n  residual: {brief(self.residual, 400)}"


def checked(step: Step, used: Iterable[Theorem] = (), parameters: Iterable[str] = ()) -> Theorem:
    """Check a step that rests on theorems."""
    used = list(used)
    every = frozenset(parameters).union(*(theorem.parameters for theorem in used))
    # A file has one list of parameters, so a premise with fewer is checked again under all.
    return derive([step], every, [t for t in used if t.parameters == every])[step]


def relation_of(theorem: object) -> Relation:
    """What a theorem concludes, if that is a scalar relation."""
    conclusion = as_theorem(theorem).conclusion
    if not isinstance(conclusion, Relation):
        raise InputError("this theorem is a matrix inequality; take its `quadratic_form` first")
    return conclusion


def as_theorem(theorem: object) -> Theorem:
    if not isinstance(theorem, Theorem):
        raise InputError(
            f"expected a theorem, not {brief(repr(theorem))}. A result of `prove` has its "
            "`.theorem`, and `assume` makes one of a relation"
        )
    return theorem


def theorems_in(source: object) -> list[Theorem]:
    """One theorem, or any nesting of lists of them."""
    if is_list(source):
        return [theorem for part in source for theorem in theorems_in(part)]
    return [as_theorem(source)]


def in_fixed_order(relations: Iterable[Hypothesis]) -> list[Hypothesis]:
    """Each once, in an order that is the same in every run, so that saved proofs are too."""

    def key(relation: Hypothesis) -> tuple[Sign, list[list[tuple[Monomial, fmpq]]]]:
        return relation.sign, [sorted(p.terms.items()) for p in relation.entries]

    return sorted(set(relations), key=key)


def weighted(weight: fmpq, theorem: Theorem) -> Term:
    return scaled(weight, theorem.step, relation_of(theorem).sign)


def combination(parts: Sequence[tuple[fmpq, Theorem]]) -> Theorem:
    """Σ weight·theorem. It is strict if any part is, and an equation if all are."""
    signs = {relation_of(theorem).sign for weight, theorem in parts if weight}
    sign = next((s for s in (Sign.POSITIVE, Sign.NONNEGATIVE) if s in signs), Sign.ZERO)
    q = total(relation_of(theorem).polynomial * weight for weight, theorem in parts)
    terms = tuple(weighted(weight, theorem) for weight, theorem in parts if weight)
    return checked(Identity(Relation(q, sign), terms), (theorem for _, theorem in parts))


def certificate(theorem: Theorem | None = None, /, **named: Theorem) -> Certificate:
    """A certificate of some theorems, which can be printed, saved and verified.

    Parameters
    ----------
    theorem : Theorem, optional
        It is named "claim".
    **named : Theorem
    """
    theorems = named if theorem is None else {"claim": theorem, **named}
    parameters = frozenset().union(*(t.parameters for t in theorems_in(theorems.values())))
    return Certificate({name: t.step for name, t in theorems.items()}, parameters)
