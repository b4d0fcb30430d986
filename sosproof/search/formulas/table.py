"""The symbols of one statement: their definitions as facts, and what follows at once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import lcm

from sosproof.core.algebra import variable
from sosproof.core.algebra.polynomial import Symbol
from sosproof.core.kernel import Identity, Multiple, Term
from sosproof.core.syntax.lowering import definitions, plain
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ONE, squares, times
from sosproof.search.formulas import rewriting
from sosproof.search.formulas.rewriting import Rule

MAX_CASES = 12


class SymbolTable:
    """`rules` remove the powers of roots and absolute values that their definitions give."""

    def __init__(self, symbols: Sequence[Symbol]) -> None:
        self.symbols = {str(symbol): symbol for symbol in symbols}
        self.arguments = {x: plain(symbol.argument) for x, symbol in self.symbols.items()}
        self.definitions = {
            x: list(map(Fact.assumed, definitions([symbol]))) for x, symbol in self.symbols.items()
        }
        self.equations = {x: facts[0] for x, facts in self.definitions.items()}
        # The only root of a variable takes its place, and is then a variable like any other.
        roots = self.of_kind("root", self.symbols)
        counts = Counter(str(self.arguments[r]) for r in roots)
        self.substitutions = [
            Rule(x, 1, variable(r) ** self.symbols[r].order, self.equations[r])
            for r in roots
            for x in self.arguments[r].variables.difference(self.symbols)
            if self.arguments[r].same(variable(x)) and counts[str(self.arguments[r])] == 1
        ]
        self.free = {min(rule.value.variables) for rule in self.substitutions}
        self.rules = [
            Rule(
                x,
                symbol.order or 2,
                self.arguments[x] ** (1 if symbol.order else 2),
                self.equations[x],
            )
            for x, symbol in reversed(self.symbols.items())
            if symbol.function in ("root", "abs") and x not in self.free
        ] + self.substitutions

    def of_kind(self, function: str, names: Iterable[str]) -> list[str]:
        """The outermost first."""
        wanted = set(names)
        return [
            x for x, s in reversed(self.symbols.items()) if x in wanted and s.function == function
        ]

    def roots(self, names: Iterable[str]) -> list[str]:
        """Less the free ones, which need no elimination."""
        return self.of_kind("root", set(names) - self.free)

    def common_order(self, roots: Iterable[str]) -> int:
        return lcm(*(self.symbols[r].order for r in roots))

    def is_definition(self, fact: Fact) -> bool:
        return any(fact in facts for facts in self.definitions.values())

    def reached(self, names: Iterable[str]) -> set[str]:
        """The symbols among these names, and those inside them. The free ones always count."""
        found = self.symbols.keys() & set(names)
        inner = (str(s) for x in found for s in self.symbols[x].argument.symbols)
        partners = (
            x
            for x in self.symbols
            if any(self.equations[x].relation == self.equations[y].relation for y in found)
        )
        return {*found, *inner, *partners, *self.free}

    def next_case(self, names: Iterable[str]) -> str | None:
        """The outermost absolute value or step, unless the statement has too many to split on."""
        splits = [x for x, s in self.symbols.items() if s.function in ("abs", "step")]
        found = set(names).intersection(splits) if len(splits) <= MAX_CASES else ()
        return max(found, key=splits.index, default=None)

    def step_value(self, name: str, side: Fact) -> Fact:
        """s = 1 if p > 0, and s = 0 if p <= 0. The other value contradicts the definition."""
        s, p, (equation, above, below) = (
            variable(name),
            self.arguments[name],
            self.definitions[name],
        )
        if side.is_strict:  # p·(s − 1) is not negative, and 1 − s is a square
            lower: tuple[Term, ...] = (times(1, below.step),)
            upper = squares([(1, 1 - s)], side.step), Multiple(-p, equation.step)
            return Fact(s == 1, Identity(s == 1, lower, side.step, upper))
        # s·(sp + 1 − s) is sp, which is not positive.
        lower = squares([(1, s)], above.step), Multiple(-above.polynomial, equation.step)
        upper = squares([(1, s)], side.step), Multiple(ONE, equation.step)
        return Fact(s == 0, Identity(s == 0, lower, above.step, upper))

    def equal_to(self, name: str, side: Fact) -> Fact:
        """|p| = g, for g = ±p >= 0, since they have one square."""
        (equation, sign), x, g = self.definitions[name], variable(name), side.polynomial
        halves = []
        for u, v, factor in ((sign, side, ONE), (side, sign, -ONE)):
            gap = u.polynomial - v.polynomial
            powers = Identity(gap * (x + g) >= 0, (Multiple(factor, equation.step),))
            halves.append((times(1, rewriting.ordered_by_powers(gap >= 0, u, v, 2, powers)),))
        return Fact(x == g, Identity(x == g, halves[0], converse=halves[1]))
