"""Theorems from theorems (Raghavendra and Yau, Fact 2.1). The kernel checks each new step."""

from collections.abc import Iterable, Mapping
from typing import Any

from flint import fmpq

from sosproof.core.algebra import Polynomial, Relation, Sign, total
from sosproof.core.algebra.numbers import NUMBER_TYPES
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import matrix_axes
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.tensors import Tensor, is_sizes
from sosproof.core.algebra.sums.unrolling import free_indices
from sosproof.core.kernel import Identity, MatrixTerm, Multiple, Product, Term, Theorem
from sosproof.core.syntax import PolynomialLike, Polynomials, RelationLike, is_list
from sosproof.errors import InputError
from sosproof.exact.terms import ONE, squares, times
from sosproof.lemmas import symbols
from sosproof.lemmas.context import Context, substituted
from sosproof.lemmas.steps import (
    WrongStep,
    as_theorem,
    checked,
    combination,
    in_fixed_order,
    relation_of,
    renamed,
    spliced,
    summed,
    theorems_in,
)


def assume(hypothesis: RelationLike, parameters: Polynomials = ()) -> Theorem:
    """The theorem that a relation follows from itself.

    Parameters
    ----------
    hypothesis : relation
    parameters : list of Parameter or str, optional
        Symbols that count toward no degree, such as `"psi > 0"`.
    """
    context = Context((), parameters)
    context.add(relation := context.relation(hypothesis))
    return context.theorem(relation)


def square(p: Polynomials) -> Theorem:
    """p² >= 0, or ‖p‖² >= 0 for a vector.

    Parameters
    ----------
    p : polynomial or vector
    """
    if isinstance(p, Tensor):
        return summed(square(p.with_free_indices()), p.indices())
    context = Context()
    entries = vector_in(context, p)
    step = Identity(total(x * x for x in entries) >= 0, (squares((1, x) for x in entries),))
    return checked(step, (), context.parameters)


def add(*theorems: Theorem | Iterable[Any]) -> Theorem:
    """The sum of theorems, in one step: a >= b and b >= c give a >= c.

    Parameters
    ----------
    *theorems : Theorem or list of them
    """
    parts = theorems_in(theorems)
    return parts[0] if len(parts) == 1 else combination([(fmpq(1), part) for part in parts])


def multiply(theorem: Theorem, factor: Theorem | PolynomialLike) -> Theorem:
    """Multiply both sides of a theorem.

    Parameters
    ----------
    theorem : Theorem
    factor : Theorem, number or polynomial
        An equation takes any factor. An inequality takes one that its own hypotheses make
        nonnegative.
    """
    p, sign = relation_of(theorem).polynomial, relation_of(theorem).sign
    if isinstance(factor, Theorem):
        return _product(theorem, factor)
    context = Context() if isinstance(factor, NUMBER_TYPES) else Context.of_theorem(theorem)
    h = context.polynomial(factor)
    if h.degree and is_sizes(h):
        return summed(theorem, (), h)
    if sign is Sign.ZERO:
        step = Identity(h * p == 0, (Multiple(h, theorem.step),))
        return checked(step, [theorem], context.parameters)
    if not h.degree and h.constant >= 0:
        return combination([(h.constant, theorem)])
    try:
        positive = context.evident(h > 0) if sign is Sign.POSITIVE else None
        return multiply(theorem, positive or context.established(h >= 0))
    except WrongStep as error:
        cause = f"cannot multiply an inequality by {brief(h)}: {error.cause}"
        raise WrongStep(cause, None, error.counterexample) from None


def _product(first: Theorem, second: Theorem) -> Theorem:
    if relation_of(second).sign is Sign.ZERO:
        first, second = second, first
    a, b = relation_of(first), relation_of(second)
    if a.sign is Sign.ZERO:
        term: Term = Multiple(b.polynomial, first.step)
    elif isinstance(square := spliced(second), Product) and not square.premises:
        term = Product(square.sigma, (first.step,))
    else:
        term = times(1, first.step, second.step)
    sign = a.sign if a.sign in (b.sign, Sign.ZERO) else Sign.NONNEGATIVE
    return checked(Identity(Relation(a.polynomial * b.polynomial, sign), (term,)), [first, second])


def divide(theorem: Theorem, divisor: PolynomialLike) -> Theorem:
    """Divide both sides of a theorem.

    Parameters
    ----------
    theorem : Theorem
    divisor : number or Parameter
        A parameter must be positive.
    """
    context = Context.of_theorem(theorem)
    h = context.polynomial(divisor)
    if h.degree and is_sizes(h):
        return multiply(theorem, 1 / h)
    if not h.variables <= context.parameters:
        raise InputError(f"cannot divide by {brief(h)}: only by numbers and parameters")
    if not h.degree:
        return multiply(theorem, (ONE / h).constant)
    positive, relation = context.positive(h), relation_of(theorem)
    inverse = context.polynomial(symbols.reciprocal(h))
    quotient = context.reduced(relation.polynomial * inverse, booleans=False)[0]
    claim = Relation(quotient, relation.sign)
    scaled = context.combined(Relation(h * quotient, relation.sign), [theorem])
    term = Multiple(ONE, scaled.step) if claim.sign is Sign.ZERO else times(1, scaled.step)
    return checked(Identity(claim, (term,), positive.step), [scaled, positive])


def weaken(theorem: Theorem, claim: RelationLike) -> Theorem:
    """Derive a claim from a theorem and its hypotheses, by the prover if need be.

    Parameters
    ----------
    theorem : Theorem
    claim : relation
    """
    context = Context.of_theorem(theorem)
    wanted = context.claim(claim)
    try:
        return context.combined(wanted, [theorem])
    except WrongStep:
        context.add(theorem)
        return context.established(wanted)


def instantiate(
    theorem: Theorem,
    values: Mapping[Any, Polynomials] | None = None,
    /,
    *,
    using: Theorem | Iterable[Any] = (),
    **named: Polynomials,
) -> Theorem:
    """Put polynomials for variables, all at once: `instantiate(t, x=a + b, v=[1, y])`.

    Parameters
    ----------
    theorem : Theorem
    values, **named : polynomials or arrays, by name
        An array stands for all the entries of that name. An indexed symbol takes an indexed array,
        or an expression in its index. A free index of the conclusion takes another index.
    using : Theorem or list of them, optional
        They discharge the hypotheses that they conclude. Hypotheses that become true are discharged
        too.
    """
    context = Context()
    for proof in theorems_in(using):
        context.add(proof)
        context.parameters |= proof.parameters
    given = {**(values or {}), **named}
    free = {key: i for i in free_indices(as_theorem(theorem).conclusion) for key in (i, i.name)}
    new = {free[key]: j for key, j in given.items() if key in free and isinstance(j, Index)}
    theorem = renamed(theorem, new)
    found = context.substitution(
        theorem, {x: v for x, v in given.items() if free.get(x) not in new}
    )
    proofs = []
    for hypothesis in in_fixed_order(substituted(h, found) for h in theorem.hypotheses):
        if discharge := context.evident(hypothesis):
            proofs.append(discharge)
        elif not hypothesis.variables and not hypothesis.holds_at({}):
            raise WrongStep(f"the hypothesis {brief(hypothesis)} is false")
    return context.instance(theorem, found, proofs)


def quadratic_form(theorem: Theorem, u: Polynomials) -> Theorem:
    """uᵀGu >= 0, from G ⪰ 0.

    Parameters
    ----------
    theorem : Theorem
        It concludes G ⪰ 0.
    u : vector of polynomials
    """
    context = Context()
    matrix = as_theorem(theorem).conclusion
    if size := getattr(matrix, "size", ""):
        if not (isinstance(u, Tensor) and u.shape in (None, (size,))):
            raise InputError(f"expected an indexed vector of size {size}")
        entries = [context.polynomial(u.entry(matrix_axes(size)[0]))]
    elif len(matrix.rows) != len(entries := vector_in(context, u)):
        raise InputError(f"expected a matrix inequality of side {len(entries)}")
    if isinstance(matrix, Relation):  # as a 1×1 matrix inequality is read
        form, term = entries[0] ** 2 * matrix.polynomial, squares([(1, entries[0])], theorem.step)
        step = Identity(form >= 0, (term,))
    else:
        vectors = ((fmpq(1), tuple(entries)),)
        step = Identity(matrix.form(entries) >= 0, (MatrixTerm(vectors, theorem.step),))
    return checked(step, [theorem], context.parameters)


def vector_in(context: Context, source: object) -> list[Polynomial]:
    """The entries of a vector. A scalar is a vector of one."""
    if not is_list(source):
        return [context.polynomial(source)]
    return [p for entry in source for p in vector_in(context, entry)]
