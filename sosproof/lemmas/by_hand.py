"""Proofs that the user writes out: as squares, multipliers, a Gram matrix, or a typed identity."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import prod
from operator import mul
from typing import Any

from flint import fmpq

from sosproof.core.algebra import (
    MatrixInequality,
    Monomial,
    Polynomial,
    Relation,
    Sign,
    product,
    total,
    variables_of,
)
from sosproof.core.algebra.polynomial import powers
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums.tensors import summed
from sosproof.core.algebra.symbols import as_polynomial, rewritten
from sosproof.core.kernel import Identity, Multiple, Term, Theorem
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.steps import Summand
from sosproof.core.syntax import (
    PolynomialLike,
    Polynomials,
    RelationLike,
    TableLike,
    is_list,
    polynomial,
)
from sosproof.core.syntax.functions import FUNCTIONS
from sosproof.core.syntax.text import NAME, run_together
from sosproof.core.syntax.tokens import TOKEN
from sosproof.errors import InputError, InvalidCertificate
from sosproof.exact import terms
from sosproof.lemmas import symbols
from sosproof.lemmas.context import Context
from sosproof.lemmas.steps import WrongStep, checked, relation_of

INDEFINITE = "the Gram matrix is not positive semidefinite"
BRACKET = re.compile(r"`[^`]*`|[(){}]")


def by_hand(
    claim: RelationLike,
    squares: Polynomials = (),
    multipliers: Mapping[Any, Polynomials] | None = None,
    *,
    parameters: Polynomials = (),
) -> Theorem:
    """Check that the claim's polynomial is Σ squares + Σ multiplier·hypothesis.

    Parameters
    ----------
    claim : relation
    squares : list
        Each is a polynomial p, or a pair (weight, p).
    multipliers : mapping, optional
        From an inequality, or a tuple of them for their product, to a number or a list of squares.
        From an equation, to any polynomial. Each term is summed over the free indices that the
        claim lacks.
    parameters : list of Parameter or str, optional
        Symbols that count toward no degree, such as `"psi > 0"`.

    Raises
    ------
    WrongStep
        If the two sides differ. The error holds the residual.
    """
    right_side = _RightSide(Context((), parameters))
    context = right_side.context
    wanted = context.claim(claim)
    right_side.include(squares, [])
    for key, multiplier in (multipliers or {}).items():
        premises = [context.theorem(g) for g in context.suppose(key)]
        if len(premises) == 1 and relation_of(premises[0]).sign is Sign.ZERO:
            right_side.multiples.append((context.polynomial(multiplier), premises[0]))
        else:
            right_side.include(multiplier if is_list(multiplier) else [(multiplier, 1)], premises)
    return right_side.proof_of(wanted)


def gram(basis: Iterable[PolynomialLike], matrix: TableLike) -> list[tuple[object, Polynomial]]:
    """zᵀAz as a list of weighted squares for `by_hand`, by an exact factorisation.

    Parameters
    ----------
    basis : list of polynomials
        The vector z.
    matrix : array_like
        The positive semidefinite A. Its numbers may hold square roots.
    """
    from sosproof.exact.factoring import sum_of_squares
    from sosproof.exact.matrices import symmetric

    context = Context()
    z = list(map(context.polynomial, basis))
    table = matrix.tolist() if hasattr(matrix, "tolist") else matrix
    if not is_list(table) or not all(map(is_list, table)):
        raise InputError("the Gram matrix must be a list of rows")
    rows = [[symbols.simplified(context.polynomial(x)) for x in row] for row in table]
    if any(x.degree for row in rows for x in row):
        return _with_roots(z, MatrixInequality(tuple(map(tuple, rows))))
    exact = symmetric("the Gram matrix", [[x.constant for x in row] for row in rows], len(z))
    if (sigma := sum_of_squares(z, exact)) is None:
        raise WrongStep(INDEFINITE)
    return list(explicit(sigma))


def _with_roots(z: list[Polynomial], matrix: MatrixInequality) -> list[tuple[object, Polynomial]]:
    """The LDLᵀ factorisation, over the field that the square roots generate."""
    if matrix.variables != symbols.roots_in(matrix.variables) or len(matrix.rows) != len(z):
        raise InputError(f"the Gram matrix must hold numbers, in {len(z)} rows")
    rows, squares = list(map(list, matrix.rows)), list[tuple[object, Polynomial]]()
    for k in range(len(z)):
        row, pivot = rows[k], rows[k][k]
        if not any(row):
            continue
        if not pivot or not symbols.is_positive(pivot):
            raise WrongStep(INDEFINITE)
        ratios = [symbols.simplified(x * symbols.reciprocal(pivot)) for x in row]
        squares.append((pivot, total(map(mul, ratios, z))))
        rows = [
            [symbols.simplified(x - other[k] * r) for x, r in zip(other, ratios, strict=True)]
            for other in rows
        ]
    return squares


def identity(text: str, given: RelationLike = (), *, parameters: Polynomials = ()) -> Theorem:
    """Prove q >= 0 from a typed identity such as `q = 2*(a)^2 + (b)^2*(g) + (h)*(e)`.

    Parameters
    ----------
    text : str
        Each term on the right is a product of squares and of polynomials that `given` makes
        nonnegative, or has a factor that it makes zero. A factor in brackets may be such a sum
        itself.
    given : relations, optional
    parameters : list of Parameter or str, optional
        Symbols that count toward no degree, such as `"psi > 0"`.

    Raises
    ------
    WrongStep
        If the two sides differ. The error holds the residual.
    """
    right_side = _RightSide(Context(given, parameters))
    context = right_side.context
    sides = re.split(r"(?<![<>!=])==?(?![<>=])", text) if isinstance(text, str) else []
    if len(sides) != 2:
        raise InputError("expected an identity with one '=', such as 'x^2 + 2x + 1 = (x + 1)^2'")
    left, right = _split_products(
        sides, frozenset(variables_of(context.known)) | context.parameters
    )
    claim = context.polynomial(left) >= 0
    polynomial(right)  # so that a syntax error is shown in the whole formula
    right_side.include_text(right)
    return right_side.proof_of(claim)


@dataclass
class _RightSide:
    """The right side of an identity."""

    context: Context
    squares: list[tuple[fmpq, Polynomial, list[Theorem]]] = field(default_factory=list)
    multiples: list[tuple[Polynomial, Theorem]] = field(default_factory=list)
    brackets: dict[Polynomial, str] = field(default_factory=dict)  # factors, as they were typed

    def include_text(self, text: str) -> None:
        skeleton, insides = _name_brackets(text)
        groups = {name: polynomial(inside) for name, inside in insides.items()}
        factors = {
            x: self.context.polynomial(rewritten(as_polynomial(x), groups, []))
            for x in sorted(skeleton.variables)
        }
        self.brackets |= {factors[name]: insides[name] for name in insides.keys() & factors.keys()}
        for monomial, c in skeleton.terms.items():
            self.include_product(c, [(factors[x], n) for x, n in powers(monomial)])

    def include(self, squares: Any, premises: list[Theorem]) -> None:
        for item in squares if is_list(squares) else [squares]:
            pair = tuple(item) if is_list(item) else (1, item)
            if len(pair) != 2:
                raise InputError(f"a square is p or (weight, p), not {brief(repr(item))}")
            weight, p = map(self.context.polynomial, pair)
            if weight.degree or weight.constant < 0:
                self.squares.append((fmpq(1), p, [*premises, self.sign(weight)]))
            else:
                self.squares.append((weight.constant, p, premises))

    def include_product(self, c: fmpq, factors: Sequence[tuple[Polynomial, int]]) -> None:
        for k, (p, n) in enumerate(factors):
            if p.degree and (equation := self.context.evident(p == 0)):
                others = (q**m for j, (q, m) in enumerate(factors) if j != k)
                self.multiples.append((c * p ** (n - 1) * product(others), equation))
                return
        root = product(p ** (n // 2) for p, n in factors)
        odd = [p for p, n in factors if n % 2]
        weight = c * product(p for p in odd if not p.degree)
        if weight.constant < 0:
            term = c * product(p**n for p, n in factors)
            raise WrongStep(f"the term {brief(term)} has a negative weight")
        self.squares.append((weight.constant, root, [self.sign(p) for p in odd if p.degree]))

    def sign(self, factor: Polynomial) -> Theorem:
        context = self.context
        context.define_symbols([factor])
        if theorem := context.evident(factor > 0) or context.evident(factor >= 0):
            return theorem
        if factor in self.brackets:
            with suppress(WrongStep):
                (inner := _RightSide(context)).include_text(self.brackets[factor])
                return inner.proof_of(factor >= 0)
        if factor.degree and factor.variables <= context.parameters:
            return context.established(factor >= 0)
        raise WrongStep(f"the factor {brief(factor)} is no square, and is not given as nonnegative")

    def proof_of(self, claim: Relation) -> Theorem:
        context = self.context
        used = [t for _, _, premises in self.squares for t in premises]
        used += [t for _, t in self.multiples]
        fixed = [claim, *(t.conclusion for t in used)]
        fixed += [context.equations[name] for name in context.reciprocals]
        parameters = context.parameters
        if not symbols.roots_in(variables_of(fixed)):
            self.check(claim)
            self.rationalize()
            parameters -= symbols.roots_in(parameters)
        multiples, cited = self.check(claim)
        listed = [term for term, _ in self.terms(claim)]
        try:
            return checked(Identity(claim, (*listed, *multiples)), used + cited, parameters)
        except InvalidCertificate as error:
            raise WrongStep(str(error).partition(": ")[2]) from None

    def terms(self, claim: Relation) -> Iterator[tuple[Term, Polynomial]]:
        """With their values. Each is summed over the indices that the claim lacks."""
        parts: list[tuple[Summand, list[Polynomial], Sequence[Theorem]]] = [
            (terms.squares([(w, p)], *(t.step for t in ts)), [w * p, p], ts)
            for w, p, ts in self.squares
        ]
        parts += [(Multiple(h, t.step), [h], [t]) for h, t in self.multiples]
        for term, factors, premises in parts:
            factors += (relation_of(t).polynomial for t in premises)
            extra = sorted(
                {i for p in factors for i in p.free_indices} - claim.polynomial.free_indices
            )
            yield (
                terms.over(term, extra),
                summed(product(factors), extra) if extra else product(factors),
            )

    def check(self, claim: Relation) -> tuple[list[Term], list[Theorem]]:
        right = total(value for _, value in self.terms(claim))
        residual, justification = self.context.reduced(claim.polynomial - right, booleans=False)
        if residual:
            raise WrongStep("the two sides of the identity differ", residual)
        return justification

    def rationalize(self) -> None:
        """Remove square roots by keeping the rational part, in which (a + b√2)² is a² + 2b²."""
        self.squares = [
            (w * prod(symbols.radicand(x) or 1 for x in roots), part, premises)
            for w, p, premises in self.squares
            for roots, part in self.by_roots(p).items()
        ]
        self.multiples = [(self.by_roots(h).get((), h * 0), t) for h, t in self.multiples]

    def by_roots(self, p: Polynomial) -> dict[Monomial, Polynomial]:
        parts: dict[Monomial, dict[Monomial, fmpq]] = {}
        roots = symbols.roots_in(p.variables)
        for m, c in symbols.simplified(p).terms.items():
            key = tuple(x for x in m if x in roots)
            parts.setdefault(key, {})[tuple(x for x in m if x not in roots)] = c
        return {key: Polynomial(part) for key, part in parts.items()}


def _split_products(texts: list[str], known: frozenset[str]) -> list[str]:
    """Read xy as x*y, if x and y occur and no hypothesis has a variable xy."""
    names = known.union(filter(NAME.fullmatch, TOKEN.findall(" ".join(texts)))) - FUNCTIONS

    def split(token: re.Match[str]) -> str:
        is_new = token[0] in names and token[0] not in known
        return (run_together(token[0], names) if is_new else "") or token[0]

    return [TOKEN.sub(split, text) for text in texts]


def _name_brackets(text: str) -> tuple[Polynomial, dict[str, str]]:
    """Replace each outermost bracket with a variable in it by a name. Return their texts too."""
    pieces: list[str] = []
    groups: dict[str, str] = {}
    depth = start = done = 0
    for match in BRACKET.finditer(text):
        if match[0] in "({":
            start, depth = start if depth else match.start(), depth + 1
        elif match[0] in ")}":
            depth -= 1
            if not depth and polynomial(inside := text[start + 1 : match.start()]).degree:
                groups[name := f"({len(groups):06})"] = inside
                pieces += [text[done:start], f"(`{name}`)"]
                done = match.end()
    return polynomial("".join([*pieces, text[done:]])), groups
