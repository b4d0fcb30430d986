"""The parser for formulas with indexed sums, vectors and matrices. Relations are read as ever."""

import operator
import re
from collections import ChainMap
from collections.abc import Callable
from typing import Any

from sosproof.core.algebra import Hypothesis, Polynomial, variable
from sosproof.core.algebra.sums import components, tensors
from sosproof.core.algebra.sums.components import DELTA, Index
from sosproof.core.algebra.sums.tensors import Norm, Tensor
from sosproof.core.syntax import text as plain
from sosproof.core.syntax.functions import FUNCTIONS, applied
from sosproof.core.syntax.scope import (
    SUBSCRIPTED,
    WORD,
    Scope,
    quantified,
    without_declarations,
    without_latex,
)
from sosproof.core.syntax.text import NAME, ORDINARY_DIGITS, RAISED, Parser, budget_for
from sosproof.core.syntax.tokens import CONNECTIVES, END
from sosproof.errors import InputError, TooLarge

MAX_NESTING = 100
SUMS = {"sum": False, "Σ": False, "∑": False, "mean": True}  # whether each is a mean
PRODUCTS = {"*": operator.mul, "/": operator.truediv, "@": operator.matmul}
OF_ARRAYS: dict[str, Callable[..., Any]] = {
    "dot": lambda a, b: (_array(a) * _array(b)).sum(),
    "norm": lambda a: Norm((_array(a) * a).sum()),
    "tr": lambda a: _array(a).trace(),
    "trace": lambda a: _array(a).trace(),
}


def parse_polynomial(text: str, scope: Scope) -> Polynomial:
    if not scope:
        return plain.parse_polynomial(text)
    parser = IndexedParser(text, scope)
    with budget_for(text):
        result = parser.polynomial()
    parser.finish()
    return result


def parse_relations(text: str, scope: Scope) -> list[Hypothesis]:
    if not scope:
        return plain.parse_relations(text)
    if (parser := IndexedParser(text, scope)).peek() == END:  # declarations alone
        return []
    with budget_for(text):
        relations = parser.statements()
    parser.finish()
    return relations


class IndexedParser(Parser):
    def __init__(self, text: str, scope: Scope) -> None:
        self.quantified = quantified(text)
        for name, _ in self.quantified:
            scope.use(name, is_index=True)
        text = without_declarations(without_latex(text))
        # A transpose would be taken for a letter of a name, or for a decimal point.
        super().__init__(re.sub(r"ᵀ|\.T\b|\^T\b", "†", text), is_plain=False)
        self.scope, self.bound = scope, ChainMap[str, Index]()
        self.shapes: set[tuple[str, ...]] = set()  # of the sides of the relation being read
        self.nesting, self.closers = 0, [END]  # of the brackets that are open

    def relations(self) -> list[Hypothesis]:
        start = self.at
        while self.peek() not in (END, ">>", "<<", *plain.COMPARISONS):
            self.at += 1
        is_matrix, self.at = self.peek() in (">>", "<<"), start
        if is_matrix and self.peek() != "[":
            left, symbol = self.expression(), self.take(">>", "<<")
            order = operator.rshift if symbol == ">>" else operator.lshift
            return [self.applying(lambda a, b: order(_array(a), b), left, self.expression())]
        self.shapes.clear()
        found = super().relations()
        if len(self.shapes) > 1:
            self.fail("the sides of this relation differ in shape", start)
        if self.shapes and "!=" in self.items[start : self.at]:
            self.fail("!= is ambiguous for arrays; write ‖x‖^2 > 0, or x[i] != 0", start)
        return found

    def listed_names(self) -> list[Polynomial]:
        """They may be arrays, entries or sizes too."""
        start, _, end = self.at, super().listed_names(), self.at
        self.at, names = start, []
        while self.at < end:
            names.append(self.polynomial())
            self.take(",")
            self.take("and")
        return names

    def polynomial(self) -> Polynomial:
        """An array stands for its general entry."""
        value = self.expression()
        if isinstance(value, Norm):
            self.applying(operator.pow, value, 1)
        if not isinstance(value, Tensor):
            return Polynomial.of(value)
        self.shapes.add(shape := self.applying(lambda: value.known_shape))
        taken, at = set(re.findall(WORD, self.text)), []
        for size in shape:
            at.append(tensors.named_index(size, taken))
            taken.add(at[-1].name)
        return Polynomial.of(self.applying(value.entry, *at))

    def applying(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return function(*arguments)
        except InputError as error:
            self.fail(str(error), max(self.at - 1, 0), type(error))
        except RecursionError:  # an array's entries are worked out through all that made it
            self.fail("too many arrays are combined", self.at - 1, TooLarge)
        except TypeError:
            self.fail(
                "these do not combine; a norm needs an even power, and @ two arrays", self.at - 1
            )

    def expression(self) -> Any:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            self.fail(f"brackets nest past the limit of {MAX_NESTING}", kind=TooLarge)
        value = self.term()
        while self.peek() in ("+", "-"):
            value = self.applying(operator.add, value, self.term())
        self.nesting -= 1
        return value

    def term(self) -> Any:
        value, symbol = self.signed(), "*"
        while True:
            token = self.peek()
            if token in PRODUCTS:
                symbol = self.take(token)
            elif not self.starts_factor(token):
                return value
            if token not in PRODUCTS and symbol == "/":
                self.fail("a/b c is ambiguous; write (a/b)*c or a/(b*c)")
            symbol = symbol if token in PRODUCTS else "*"
            factor = self.signed()
            if symbol == "*" and isinstance(value, Tensor) and isinstance(factor, Tensor):
                self.fail("write @ for a product of arrays, or give their indices", self.at - 1)
            value = self.applying(PRODUCTS[symbol], value, factor)

    def starts_factor(self, token: str) -> bool:
        if token == "‖":
            return self.closers[-1] != "‖"
        return token in ("(", "⟨", *SUMS) or bool(
            NAME.fullmatch(token) and token not in CONNECTIVES
        )

    def signed(self) -> Any:
        is_negative = False
        while sign := self.take("+", "-"):
            is_negative ^= sign == "-"
        value = self.primary()
        if self.take("†"):
            value = self.applying(lambda: _array(value).T)
        if self.take("^"):
            side = -1 if self.take("-") else 1
            value = self.applying(lambda k: _scalar(value) ** (side * k), self.primary())
        elif self.peek().endswith(RAISED):
            exponent = int(self.take(self.peek()).translate(ORDINARY_DIGITS)[:9])
            value = self.applying(lambda: _scalar(value) ** exponent)
        return self.applying(operator.neg, value) if is_negative else value

    def primary(self) -> Any:
        token = self.peek()
        if self.take("("):
            return (
                self.closed(")")[0]
                if len(self.listed(self.at)) == 1
                else self.fail("this bracket holds a list")
            )
        if self.take("⟨", "‖"):
            return self.applying(
                OF_ARRAYS["dot" if token == "⟨" else "norm"],
                *self.closed("⟩" if token == "⟨" else "‖"),
            )
        if (token in SUMS or token == "matrix") and self.peek(1) in ("(", "["):
            self.at += 1
            return self.binding(token)
        if self.peek(1) == "(" and (
            token in (*OF_ARRAYS, DELTA, "δ") or token.lower() in FUNCTIONS
        ):
            self.at += 2
            if token in (DELTA, "δ"):
                return self.applying(tensors.atom, DELTA, self.binders(")"))
            function = OF_ARRAYS.get(token) or (
                lambda *ps: applied(token.lower(), *map(Polynomial.of, ps))
            )
            return self.applying(function, *self.closed(")"))
        if token in ("for", "in"):  # or "for some i" would be a product
            self.fail("an index is declared as in 'for all i in N', after or before a relation")
        value = self.atom(token)
        self.at += 1
        if match := SUBSCRIPTED.fullmatch(token):
            return self.entry(match[1], re.findall(WORD, match[2]))
        if token in self.scope.sizes:
            return tensors.size_power({token: 1})
        if token in self.scope.ranks:
            return self.scope.symbol(token)
        return self.variable(value[0]) if isinstance(value, tuple) else Polynomial.of(value)

    def variable(self, name: str) -> Polynomial:
        stem, _, subscript = name.partition("_")
        if subscript in self.bound or self.scope.is_free.get(subscript):
            self.fail(
                f"{name} is one variable; for an entry, write {stem}[{subscript}]", self.at - 1
            )
        if subscript.isdigit() and stem in self.scope.ranks:
            self.fail(f"{stem} takes only indices, and no number such as {subscript}", self.at - 1)
        self.require_no_index(name)
        return variable(name)

    def require_no_index(self, name: str) -> None:
        if name in self.bound:
            self.fail(f"{name} is an index, and has no value of its own", self.at - 1)
        self.applying(self.scope.use, name, False)

    def closed(self, closer: str) -> list[Any]:
        """Expressions between commas, up to a closing bracket."""
        self.closers.append(closer)
        opened, values = self.at - 1, [self.expression()]
        while self.take(","):
            values.append(self.expression())
        if not self.take(self.closers.pop()):
            self.fail("this bracket is not closed", opened)
        return values

    def listed(self, start: int) -> list[int]:
        """Where each item starts, of the list in the brackets that opened just before."""
        depth, starts = 0, [start]
        for at in range(start, len(self.items)):
            token = self.items[at]
            depth += (token in ("(", "[", "⟨")) - (token in (")", "]", "⟩"))
            if depth < 0:
                break
            starts += [at + 1] if token == "," and not depth else []
        return starts

    def binding(self, word: str) -> Any:
        """`sum[i in N](x[i])`, or `sum(x[i], i in N)`, whose indices are read first."""
        if self.take("["):
            indices = self.binders("]")
            if not self.take("("):
                self.unexpected("'('")
            start, end = self.at, None
        else:
            start, *rest = self.listed(self.at + 1)
            if not rest:
                self.fail(f"a {word} needs its index and a size, as in {word}(x[i], i in N)")
            self.at = rest[0]
            indices, end = self.binders(")"), self.at
        # Arrays are evaluated late, so a bound index must differ from every other by then.
        own = [components.fresh(i.size) for i in indices]
        if len({i.name for i in indices}) < len(indices):
            self.fail("the indices of a sum must be distinct", start)
        self.at, self.bound = (
            start,
            self.bound.new_child({i.name: j for i, j in zip(indices, own, strict=True)}),
        )
        for i in indices:  # as in a sum from 1 to j
            self.require_no_index(i.size)
        summand = self.expression()
        self.bound = self.bound.parents
        if not self.take(")" if end is None else ","):
            self.unexpected("an operator")
        self.at = end or self.at
        if word == "matrix":
            return self.applying(lambda: Tensor.of(Polynomial.of(summand), own))
        return self.applying(tensors.sum_over, summand, own, SUMS[word])

    def binders(self, closer: str) -> list[Index]:
        indices: list[Index] = []
        while not indices or self.take(","):
            if not re.fullmatch(WORD, name := self.peek()):
                self.unexpected("an index")
            self.at += 1
            if self.take("in", "∈"):
                indices.append(self.applying(components.index, name, self.take(self.peek())))
            else:
                indices.append(self.index(name))
        if not self.take(closer):
            self.unexpected(f"'{closer}'")
        return indices

    def index(self, name: str, size: str | None = None) -> Index:
        """By its binder, or else by its one size in this text or the problem, or by its place."""
        if name in self.bound:
            return self.bound[name]
        sizes = {n for i, n in self.quantified if i == name} or self.scope.indices.get(name, set())
        if not (size := min(sizes) if len(sizes) == 1 else size):
            self.fail(f"the size of the index {name} is not known; write {name} in N", self.at - 1)
        index: Index = self.applying(components.index, name, size)
        return index

    def entry(self, symbol: str, names: list[str]) -> Any:
        slots = self.scope.slots.get(symbol, {})
        at = tuple(self.index(name, slots.get(k)) for k, name in enumerate(names))
        for name in (name for name in names if name not in self.bound):
            self.applying(self.scope.use, name, True)
        if symbol in (DELTA, "δ"):
            return self.applying(tensors.atom, DELTA, at)
        return self.applying(self.scope.symbol(symbol).__getitem__, at)


def _array(value: object) -> Tensor:
    if not isinstance(value, Tensor):
        raise InputError("expected a vector or a matrix; declare it, as in 'x in R^d'")
    return value


def _scalar(value: Any) -> Any:
    if isinstance(value, Tensor):
        raise InputError("a power of an array is ambiguous; write A @ A, or give its indices")
    return value
