"""Makes and checks single steps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Monomial, Polynomial, Relation, Sign, total
from sosproof.core.algebra.polynomial import MAX_NAME
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums import operations, tensors
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.unrolling import free_indices
from sosproof.core.kernel import (
    Assume,
    Certificate,
    Identity,
    Multiple,
    Step,
    Term,
    Theorem,
    derive,
)
from sosproof.core.kernel.steps import Summed, summand
from sosproof.core.syntax import is_list
from sosproof.errors import InputError, InvalidCertificate
from sosproof.exact.terms import ONE, over, rescaled, scaled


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


def spliced(theorem: Theorem) -> Term:
    """A term for the theorem. An indexed step of one term need not be a step of its own."""
    step = theorem.step
    if (
        isinstance(step, Identity)
        and len(step.terms) == 1
        and step.conclusion.polynomial.is_indexed
    ):
        is_same_kind = isinstance(summand(step.terms[0]), Multiple) == (
            step.conclusion.sign is Sign.ZERO
        )
        if is_same_kind and not (step.multiplier or step.converse is not None or step.name):
            return step.terms[0]
    return weighted(fmpq(1), theorem)


def summed(theorem: Theorem, indices: Sequence[Index], scale: Polynomial = ONE) -> Theorem:
    """Both sides summed over some indices, and multiplied by a number and powers of sizes."""
    relation, term = relation_of(theorem), spliced(theorem)
    q = tensors.sum_over(relation.polynomial, indices) if indices else relation.polynomial
    if isinstance(term, Summed) and not set(indices).isdisjoint(term.over):
        term = weighted(fmpq(1), theorem)
    inner = term if isinstance(term, Summed) else Summed(term)
    sizes = tensors.size_exponents(min(scale.terms))
    sizes.update(inner.sizes)
    term = rescaled(over(inner.term, (*indices, *inner.over), inner.renamings, sizes), scale.lead)
    return checked(Identity(Relation(q * scale, relation.sign), (term,)), [theorem])


def renamed(theorem: Theorem, new: Mapping[Index, Index]) -> Theorem:
    """With other names for the free indices of its conclusion. They may merge."""
    if all(i == j for i, j in new.items()):
        return theorem
    relation, term = relation_of(theorem), summand(weighted(fmpq(1), theorem))
    claim = Relation(relation.polynomial.renamed(new), relation.sign)
    return checked(Identity(claim, (over(term, (), [new]),)), [theorem])


def renaming(relation: Hypothesis, same: Hypothesis) -> dict[Index, Index]:
    """Of the free indices of a relation, to those of an equal one."""
    if not free_indices(relation) or relation.entries[0].same(same.entries[0]):
        return {}
    ours, theirs = (operations.closed(r.entries[0].terms)[1] for r in (relation, same))
    back = {k: j for j, k in theirs.items()}
    return {i: back[k] for i, k in ours.items()}


def named(theorem: Theorem, name: str) -> Theorem:
    """With a name on its last step, which its file keeps. A hypothesis takes none."""
    if not name or isinstance(theorem.step, Assume):
        return theorem
    if not (isinstance(name, str) and name.isprintable() and len(name) <= MAX_NAME):
        raise InputError(f"a step's name must be one line of at most {MAX_NAME} characters")
    step = replace(theorem.step, name=name)
    return derive([step], theorem.parameters)[step]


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
