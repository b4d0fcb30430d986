"""SymPy in and out, by a direct walk of the tree: `sympy.Poly` is slow, and rounds floats."""

import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import sympy
from flint import fmpq
from sympy.core.facts import InconsistentAssumptions
from sympy.matrices.expressions.matexpr import MatrixElement

from sosproof.core.algebra import (
    Hypothesis,
    MatrixInequality,
    Monomial,
    Polynomial,
    Relation,
    collect,
    compare,
    logic,
    product,
    total,
    variable,
)
from sosproof.core.algebra.numbers import decimal, rational
from sosproof.core.algebra.polynomial import powers
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums.tensors import require_no_indices
from sosproof.core.algebra.terms import MAX_DEGREE, MAX_TERMS, ONE, require_room
from sosproof.core.kernel import (
    Certificate,
    Counterexample,
    Identity,
    Multiple,
    Product,
    Step,
    Theorem,
    derive,
    steps,
)
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.statements import require_fixed_sizes
from sosproof.core.kernel.steps import Summand
from sosproof.core.syntax.functions import applied
from sosproof.errors import InputError, TooLarge

VARIABLES = (sympy.Symbol, sympy.Indexed, MatrixElement)
# What a real symbol may assume. The strongest come first: only the first that holds is used.
SIGNS = {
    "zero": "=",
    "positive": ">",
    "negative": "<",
    "nonnegative": ">=",
    "nonpositive": "<=",
    "nonzero": "!=",
}
FUNCTIONS = {
    getattr(sympy, name): name.lower() for name in ("Abs", "Min", "Max", "sin", "cos", "tan")
}
CONNECTIVES = {sympy.Or: "or", sympy.Not: "not", sympy.Implies: "implies"}
KINDS = ("integer", "rational")
RELATIONS = {">=": sympy.Ge, ">": sympy.Gt, "=": sympy.Eq}
DOUBLE_PRECISION = 53
SPARE_DIGITS = 4  # SymPy prints a few less than tell its floats apart
MAX_TYPED_TERMS = 60


class SympyReader:
    """Converts expressions, and collects what their symbols assume."""

    def __init__(self, assumptions: list[Hypothesis], integers: set[str] | None) -> None:
        self.assumptions, self.integers = assumptions, integers
        self.symbols: dict[str, Any] = {}
        self.converted: dict[Any, Polynomial] = {}
        # Factors of one term, by identity, since SymPy hashes slowly. Holding each keeps its id.
        self.plain: dict[int, tuple[Monomial, fmpq, Any]] = {}

    def relations(self, statement: Any) -> list[Hypothesis]:
        if isinstance(statement, sympy.And):
            return [r for part in statement.args for r in self.relations(part)]
        if (word := CONNECTIVES.get(type(statement))) is not None:
            parts = [logic.all_of(self.relations(part)) for part in statement.args]
            return [logic.connected(word, parts)]
        if not isinstance(statement, sympy.Rel):
            raise InputError(
                f"expected relations, or And, Or, Not or Implies of them, not {brief(statement)}"
            )
        symbol = "=" if statement.rel_op == "==" else statement.rel_op
        sides = statement.args
        if not any(getattr(side, "is_Matrix", False) for side in sides):
            relation = compare(self.polynomial(sides[0]), symbol, self.polynomial(sides[1]))
            # Printing is slow, and of use only for a short formula with brackets.
            is_short = len(relation.polynomial.terms) <= MAX_TYPED_TERMS and not relation.text
            if is_short and any(map(_has_brackets, sides)):
                return [replace(relation, typed=f"{sides[0]} {symbol} {sides[1]}")]
            return [relation]
        if symbol != "=":
            raise InputError("SymPy matrices are related by Eq, or by sosproof.psd")
        if len({getattr(side, "shape", None) for side in sides}) > 1:
            raise InputError(f"the sides of {brief(statement)} are not of one shape")
        left, right = (chain.from_iterable(self.matrix(side)) for side in sides)
        return [p == q for p, q in zip(left, right, strict=True)]

    def matrix(self, matrix: Any) -> list[list[Polynomial]]:
        return [list(map(self.polynomial, row)) for row in _entries(matrix).tolist()]

    def polynomial(self, node: Any) -> Polynomial:
        if getattr(node, "is_Matrix", False):
            if node.shape != (1, 1):
                raise InputError(f"expected a polynomial, not a matrix of shape {node.shape}")
            node = _entries(node)[0, 0]
        if not isinstance(node, sympy.Basic):
            raise InputError(f"expected a SymPy expression, not a {type(node).__name__}")
        if (known := self.converted.get(node)) is None:
            known = self.converted[node] = self._convert(node)
        return known

    def _convert(self, node: Any) -> Polynomial:
        if node.is_Add:
            return self._sum(node.args)
        if node.is_Mul:
            return product(map(self.polynomial, node.args))
        if node.is_Rational:
            return Polynomial.of(fmpq(node.p, node.q))
        if node.is_Float:
            return Polynomial.of(_float(node))
        if node.is_Pow and (node.exp.is_Rational or node.exp.is_Float):
            base, exponent = node.base, self.polynomial(node.exp)
            if isinstance(base, sympy.Abs) and not node.exp % 2:  # as in v.norm()**2
                base = base.args[0]
            if base.is_number and base.is_negative and not node.exp.is_Integer:
                raise InputError(f"{brief(node)} is a complex number to SymPy; use real_root")
            return self.polynomial(base) ** exponent
        if (function := FUNCTIONS.get(node.func)) is not None:
            return applied(function, *map(self.polynomial, node.args))
        if isinstance(node, MatrixElement) and not isinstance(node.parent, sympy.MatrixSymbol):
            return self.polynomial(_entries(node.parent)[node.i, node.j])
        if isinstance(node, VARIABLES):
            return self._variable(node)
        if isinstance(node, sympy.Sum | sympy.Product):
            return self._unroll(node)
        if isinstance(node, sympy.conjugate | sympy.UnevaluatedExpr):  # a polynomial is real
            return self.polynomial(node.args[0])
        if isinstance(node, sympy.re | sympy.im):  # SymPy removes them from what it knows is real
            raise InputError(
                f"{brief(node)} is a part of a complex number, but all variables are real. "
                "Declare the symbols real, with one for each part"
            )
        if isinstance(node, sympy.Poly) and not node.domain.is_FiniteField:
            return self.polynomial(node.as_expr())
        if isinstance(node, sympy.Trace | sympy.Determinant):
            return self.polynomial(node.func(_entries(_exact(node.args[0]))).doit())
        if node.is_Number or node is sympy.zoo:
            raise InputError(
                f"numbers must be finite, but one is {'NaN' if node is sympy.nan else node}"
            )
        raise InputError(
            f"{brief(node)} is not supported. A formula may hold real variables, rational numbers "
            "and powers, Abs, Min, Max, sin, cos and tan"
        )

    def _sum(self, summands: Iterable[Any]) -> Polynomial:
        """Plain terms, the bulk of a long sum, never become polynomials of their own."""
        plain, rest = [], []
        for summand in summands:
            names: list[str] = []
            coefficient = ONE
            for factor in summand.args if summand.is_Mul else (summand,):
                if (term := self.plain.get(id(factor)) or self._plain(factor)) is None:
                    rest.append(self.polynomial(summand))
                    break
                names += term[0]
                coefficient *= term[1]
            else:
                if len(names) > MAX_DEGREE:
                    require_room(1, len(names))
                plain.append((tuple(sorted(names)), coefficient))
        return total([collect(plain), *rest]) if rest else collect(plain)

    def _plain(self, factor: Any) -> tuple[Monomial, fmpq, Any] | None:
        if factor.is_Integer:
            return (), fmpq(factor.p), factor
        if factor.is_Matrix or len((p := self.polynomial(factor)).terms) != 1 or p.sources:
            return None
        ((monomial, c),) = p.terms.items()
        return self.plain.setdefault(id(factor), (monomial, c, factor))

    def _unroll(self, node: Any) -> Polynomial:
        *inner, (index, low, high) = node.limits
        if not (low.is_Integer and high.is_Integer):
            raise InputError(
                f"{brief(node)} needs whole numbers as its limits, or for a sum 1 and N"
            )
        if abs(high - low) > MAX_TERMS // 10:
            raise TooLarge(f"{brief(node)} is past the limit of {MAX_TERMS // 10:,} terms")
        body = _exact(node.func(node.function, *inner) if inner else node.function)
        # SymPy gives reversed limits Karr's meaning: minus the terms strictly between them.
        reverse = high < low - 1
        indices = sympy.Range(high + 1, low) if reverse else sympy.Range(low, high + 1)
        replace = body.subs if body.has(sympy.Sum, sympy.Product) else body.xreplace
        parts = [self.polynomial(replace({index: i})) for i in indices]
        if isinstance(node, sympy.Sum):
            return -total(parts) if reverse else total(parts)
        return product(parts) ** (-1 if reverse else 1)

    def _variable(self, node: Any) -> Polynomial:
        if not node.is_Symbol and not all(index.is_Integer for index in node.args[1:]):
            raise InputError(f"{node} needs whole numbers as its indices")
        if isinstance(node, MatrixElement) and min(node.i, node.j) < 0:  # A[-1,0] is also A[n-1,0]
            raise InputError(f"{node} needs indices of 0 or more")
        name = _name(node)
        if self.symbols.setdefault(name, node) != node:
            raise InputError(
                f"two different SymPy symbols are named {name}; check their assumptions"
            )
        x = variable(name)
        if symbol := self.sign(node, name):
            self.assumptions.append(compare(x, symbol, Polynomial({})))
        return x

    def sign(self, node: Any, name: str) -> str:
        """The comparison with 0 that it is declared to satisfy, if any."""
        kind = "real"
        if self.integers is not None and node.assumptions0.get("integer"):
            kind = "integer"
            self.integers.add(name)
        try:
            return _sign(frozenset(node.assumptions0.items()), kind)
        except InputError as error:
            raise InputError(f"{name} is declared {error}") from None


@cache
def _sign(assumptions: frozenset[tuple[str, bool]], kind: str) -> str:
    """The comparison with 0 that says all that they do of a number of this kind, or ''."""
    facts = dict(assumptions)
    if facts.get("complex") and "real" not in facts:
        raise InputError("complex, but all variables are real. Declare it real")
    try:
        declared = sympy.Dummy(**{"real": True, **facts})
    except InconsistentAssumptions:
        declared = None
    if declared is None or not declared.is_real:
        raise InputError("not to be a real number")
    sign = next((sign for sign in SIGNS if declared.assumptions0.get(sign)), "real")
    said = sympy.Dummy(**{kind: True, sign: True}).assumptions0
    if unsaid := sorted(fact for fact in facts.items() if fact not in said.items()):
        # SymPy adds all that follows from what was typed, which would bury the cause.
        named = [fact for fact in unsaid if fact[0] in KINDS and kind == "real"] or unsaid
        listed = ", ".join(fact if holds else f"not {fact}" for fact, holds in named)
        raise InputError(
            f"{listed}, which no polynomial relation can say. Declare it real, and give "
            "relations such as x**2 = x"
        )
    return SIGNS.get(sign, "")


def _has_brackets(node: Any) -> bool:
    return any(term.has(sympy.Add) for term in sympy.Add.make_args(node))


def _float(node: Any) -> float | fmpq:
    """A double means what Python's does. Any other Float is the decimal that reads back as it."""
    double, bits = float(node), node._prec
    if bits == DOUBLE_PRECISION and sys.float_info.min <= abs(double) <= sys.float_info.max:
        return double
    shown = max(1, int(bits * math.log10(2)) - 1)
    for digits in range(shown, shown + SPARE_DIGITS + 1):
        value = decimal(str(node.evalf(digits)))
        if sympy.Float(sympy.Rational(int(value.p), int(value.q)), precision=bits) == node:
            break
    return value


def _exact(node: Any) -> Any:
    """With rationals for its floats, so that SymPy rounds nothing as it works the node out."""
    values = {x: rational(_float(x)) for x in node.atoms(sympy.Float)}
    return node.xreplace({x: sympy.Rational(int(c.p), int(c.q)) for x, c in values.items()})


def _entries(matrix: Any) -> Any:
    """A matrix, or a formula in matrices worked out."""
    return sympy.ImmutableMatrix(matrix if isinstance(matrix, sympy.MatrixBase) else _exact(matrix))


def _name(node: Any) -> str:
    if node.is_Symbol:
        return f"{node.name}_{node.dummy_index}" if node.is_Dummy else str(node.name)
    return f"{node.args[0]}[{','.join(map(str, node.args[1:]))}]"


def symbols_in(sources: Iterable[Any]) -> dict[str, Any]:
    """The variables of SymPy objects, by our names for them."""
    nodes = (node for source in sources for node in source.doit().atoms(*VARIABLES))
    return {_name(node): node for node in nodes}


def to_sympy(thing: object, symbols: Mapping[str, Any]) -> Any:
    def symbol(name: str) -> Any:
        return symbols[name] if name in symbols else sympy.Symbol(name)

    def convert(value: object) -> Any:
        match value:
            case Polynomial():
                require_no_indices([value])
                return sympy.Add(
                    *(
                        sympy.Mul(convert(c), *(symbol(x) ** e for x, e in powers(m)))
                        for m, c in value.terms.items()
                    )
                )
            case Relation():
                return RELATIONS[value.sign](convert(value.polynomial), 0, evaluate=False)
            case MatrixInequality():
                # SymPy has no such relation; the coefficients of det(tI + G) say the same.
                sums = (-sympy.Matrix(convert(value.rows))).charpoly(sympy.Dummy()).all_coeffs()
                return sympy.And(*(sympy.Ge(c, 0, evaluate=False) for c in sums[1:]))
            case fmpq():
                return sympy.Rational(int(value.p), int(value.q))
            case Fraction() | int():
                return sympy.Rational(value.numerator, value.denominator)
            case float():
                return sympy.Float(value)
            case Mapping():
                return {symbol(name): convert(x) for name, x in value.items()}
            case list() | tuple():
                return list(map(convert, value))
            case np.ndarray():
                return sympy.Matrix(convert(value.tolist()))
            case Theorem():
                given = sympy.And(*map(convert, value.hypotheses))
                return sympy.Implies(given, convert(value.conclusion), evaluate=False)
            case Certificate(content=Counterexample() as counterexample) if not counterexample.box:
                return convert(counterexample.point)
            case Certificate(content=Mapping() as roots):
                proved = derive(list(roots.values()), value.parameters)
                require_fixed_sizes(proved)
                return [identity(step, proved) for step in proved if isinstance(step, Identity)]
        raise InputError(f"this {type(value).__name__} has no SymPy form")

    def identity(step: Identity, proved: Mapping[Step, Theorem]) -> Any:
        def known(premise: Step) -> Any:
            return sympy.Matrix(convert(proved[premise].conclusion.rows))

        def term(term: Summand) -> Any:
            match term:
                case Product():
                    squares = (convert(w) * convert(p) ** 2 for w, p in explicit(term.sigma))
                    return sympy.Mul(sympy.Add(*squares), *(known(g)[0] for g in term.premises))
                case Multiple():
                    return convert(term.factor) * known(term.premise)[0]
            vectors = ((convert(w), sympy.Matrix(convert(u))) for w, u in term.vectors)
            return sympy.Add(*(w * (u.T * known(term.premise) * u)[0] for w, u in vectors))

        multiplier = known(step.multiplier)[0] if step.multiplier else 1
        left = convert(step.conclusion.polynomial) * multiplier
        return sympy.Eq(
            left, sympy.Add(*(term(steps.summand(t)) for t in step.terms)), evaluate=False
        )

    return convert(thing)
