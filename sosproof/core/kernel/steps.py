"""Proof steps as plain data. Anyone may build one; `derive` says what it proves."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.constants import Constant
from sosproof.core.kernel.squares import SumOfSquares


@dataclass(frozen=True, eq=False)
class Product:
    """σ·Πg, for known inequalities g. With no premises it is σ alone."""

    sigma: SumOfSquares
    premises: tuple[Step, ...] = ()


@dataclass(frozen=True, eq=False)
class Multiple:
    """h·e, for any polynomial h and a known equation e = 0, or a known contradiction."""

    factor: Polynomial
    premise: Step


@dataclass(frozen=True, eq=False)
class MatrixTerm:
    """Σ weight·uᵀGu, listed as (weight, u), for a known matrix inequality G ⪰ 0."""

    vectors: tuple[tuple[fmpq, tuple[Polynomial, ...]], ...]
    premise: Step


Summand = Product | Multiple | MatrixTerm


@dataclass(frozen=True, eq=False)
class Summed:
    """A term summed `over` some indices, and multiplied by powers of `sizes`.

    `renamings` is empty, or says for each of the term's premises what its free indices become.
    """

    term: Summand
    over: tuple[Index, ...] = ()
    renamings: tuple[Mapping[Index, Index], ...] = ()
    sizes: Mapping[str, int] = field(default_factory=dict)


Term = Summand | Summed


def summand(term: Term) -> Summand:
    return term.term if isinstance(term, Summed) else term


def cited(term: Term) -> tuple[Step, ...]:
    inner = summand(term)
    return inner.premises if isinstance(inner, Product) else (inner.premise,)


@dataclass(frozen=True, eq=False, repr=False)
class Assume:
    """A hypothesis follows from itself."""

    hypothesis: Hypothesis


@dataclass(frozen=True, eq=False, repr=False)
class Identity:
    """m·q = Σ terms, for the conclusion's polynomial q and a known multiplier m > 0.

    An equation may be proved as two inequalities: then −m·q = Σ converse as well.
    """

    conclusion: Relation
    terms: tuple[Term, ...]
    multiplier: Step | None = None
    converse: tuple[Term, ...] | None = None
    name: str = ""  # for the reader


@dataclass(frozen=True, eq=False, repr=False)
class Instance:
    """A lemma with polynomials for its variables, and steps that prove some of its hypotheses.

    The key for an indexed symbol is its atom, such as x[i].
    """

    lemma: Step
    substitution: Mapping[str, Polynomial]
    discharges: tuple[Step, ...] = ()
    name: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Cases:
    """One conclusion under every sign of a polynomial: branches are (comparison with 0, step)."""

    polynomial: Polynomial
    branches: tuple[tuple[str, Step], ...]
    name: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Computed:
    """A relation about `constants`, whose sums the checker works out.

    If it has variables, that leaves an ordinary relation, which `lemma` concludes. The lemma may
    assume the conclusions of the `discharges`, worked out likewise.
    """

    conclusion: Relation
    constants: Sequence[Constant]  # the steps of one proof usually share one list
    lemma: Step | None = None
    discharges: tuple[Step, ...] = ()
    name: str = ""


Step = Assume | Identity | Instance | Cases | Computed


def premises(step: Step) -> list[Step]:
    match step:
        case Assume():
            return []
        case Instance():
            return [step.lemma, *step.discharges]
        case Cases():
            return [branch for _, branch in step.branches]
        case Computed():
            return [step.lemma, *step.discharges] if step.lemma else list(step.discharges)
    used = [step.multiplier] if step.multiplier else []
    for term in step.terms + (step.converse or ()):
        used += cited(term)
    return used


def in_order(roots: Iterable[Step], skip: Container[Step] = ()) -> list[Step]:
    """The steps that the roots rest on, each once and after its premises."""
    order: list[Step] = []
    seen: set[Step] = set()
    stack = [(root, False) for root in roots][::-1]
    while stack:  # no recursion: a derivation may be thousands of steps deep
        step, ready = stack.pop()
        if ready:
            order.append(step)
        elif step not in seen and step not in skip:
            seen.add(step)
            stack += [(step, True), *((premise, False) for premise in premises(step)[::-1])]
    return order


def constants_of(steps: Iterable[Step]) -> list[Constant]:
    """Each once, in the order of their lists."""
    lists = {id(step.constants): step.constants for step in steps if isinstance(step, Computed)}
    return list(dict.fromkeys(constant for own in lists.values() for constant in own))
