"""An objective whose values are evenly spaced, so that a bound on it can be rounded up.

For whole variables that is an axiom. For variables with two values it is proved by a circuit:
the objective is a weighted sum of bits, which full adders turn into one binary number. Each
layer of adders is an `Instance` of the next, so the proof is about as long as the objective.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from flint import fmpq

from sosproof.core.algebra import Polynomial, Relation, total, variable
from sosproof.core.algebra.division import BOOLEAN, divide, square_rules
from sosproof.core.kernel import Identity, Instance, Multiple, Step, Term
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ONE, ZERO, squares, times
from sosproof.search.branching.domains import Domains, Roots
from sosproof.search.formulas import integers

MAX_BITS = 3_000  # each takes the kernel about a millisecond
MAX_DEGREE = 6

Columns = dict[int, list[str]]  # the bits that are worth each power of two
Layer = tuple[dict[str, Polynomial], tuple[Step, ...]]  # values of bits, and proofs that they are


@dataclass(frozen=True)
class Lattice:
    """f is `offset` plus a whole multiple of `unit`."""

    f: Polynomial
    unit: fmpq
    offset: fmpq
    rounding: Callable[[Fact], Fact]  # of a bound on f

    @staticmethod
    def of(f: Polynomial, domains: Domains) -> Lattice | None:
        if integers.least(f >= 0, domains.whole) is not None:
            unit = integers.whole_part(f)[1]
            return Lattice(f, unit, f.constant, domains.rounded)
        pairs = {x: r for x, r in domains.finite.items() if len(r.values) == 2}
        if not (
            f.degree <= MAX_DEGREE and len(f.terms) <= MAX_BITS and f.variables <= pairs.keys()
        ):
            return None
        adders = _Adders(f, {x: pairs[x] for x in sorted(f.variables)})
        if not 0 < sum(int(abs(w)).bit_count() for w in adders.weights.values()) <= MAX_BITS:
            return None
        return Lattice(f, adders.unit, adders.offset, adders.rounded)

    def ceiling(self, value: fmpq) -> fmpq:
        return self.offset + self.unit * ((value - self.offset) / self.unit).ceil()

    def raised(self, value: fmpq, step: Step) -> tuple[fmpq, Step]:
        """From a proof of f >= value."""
        if (bound := self.ceiling(value)) == value:
            return value, step
        fact = self.rounding(Fact(self.f >= value, step))
        ratio = self.f.lead / fact.polynomial.lead
        return bound, Identity(self.f >= bound, (times(ratio, fact.step),))


class _Adders:
    def __init__(self, f: Polynomial, pairs: Mapping[str, Roots]) -> None:
        self.f, self.equations = f, {x: roots.equation for x, roots in pairs.items()}
        ends = {x: roots.values for x, roots in pairs.items()}
        g = f.substitute({x: variable(x) * (b - a) + a for x, (a, b) in ends.items()})
        g = divide(g, dict.fromkeys(pairs, BOOLEAN))[0]
        self.unit = (g - g.constant).content if g.degree else fmpq(1)
        self.weights = {m: c / self.unit for m, c in g.terms.items() if m}
        # A product with a negative weight is counted by its complement.
        self.offset = g.constant + self.unit * sum(w for w in self.weights.values() if w < 0)
        self.bits = {
            x: (variable(x) - a) / (b - a) for x, (a, b) in ends.items() if x in g.variables
        }
        self.sum = ((g - self.offset) / self.unit).substitute(self.bits)

    @cached_property
    def circuit(self) -> tuple[list[Layer], list[tuple[int, str]]]:
        """The layers from the objective's terms on, and the digits of their sum."""
        names = (f"b{k}" for k in count())
        columns: Columns = defaultdict(list)
        inputs = {}
        for m, weight in self.weights.items():
            term, name = Polynomial.monomial(m), next(names)
            inputs[name] = term if weight > 0 else 1 - term
            for place, digit in enumerate(reversed(f"{int(abs(weight)):b}")):
                columns[place] += [name] * int(digit)
        layers = [(inputs, tuple(map(_is_bit, inputs.values())))]
        while max(map(len, columns.values())) > 1:
            values: dict[str, Polynomial] = {}
            after: Columns = defaultdict(list)
            for place, column in columns.items():
                for start in range(0, len(column), 3):
                    if len(group := column[start : start + 3]) == 1:
                        after[place] += group
                        continue
                    a, b, c = [*map(variable, group), ZERO][:3]
                    carry = a * b + b * c + c * a - 2 * a * b * c
                    for k, value in enumerate((a + b + c - 2 * carry, carry)):
                        values[name := next(names)] = value
                        after[place + k].append(name)
            layers.append((values, tuple(map(_is_bit, values.values()))))
            columns = after
        return layers, sorted((2**place, x) for place, column in columns.items() for x in column)

    def rounded(self, fact: Fact) -> Fact:
        (layers, digits), equations = self.circuit, self.equations
        level = (self.f.constant - fact.polynomial.constant - self.offset) / self.unit
        k = fmpq(level.floor())
        step = integers.across(
            Fact.assumed(_number(digits) >= level), k, k + 1, _gap(digits, k)
        ).step
        for values, proofs in reversed(layers):
            step = Instance(step, values, proofs)
        terms = [times(1 / self.unit, fact.step)]
        above = _modulo(self.sum >= level, fact.polynomial / self.unit, terms, equations)
        bits = (_modulo(b * b == b, ZERO, [], {x: equations[x]}) for x, b in self.bits.items())
        step = Instance(step, self.bits, (above, *bits))
        claim = self.f >= self.offset + self.unit * (k + 1)
        known = (self.sum - k - 1) * self.unit
        return Fact(claim, _modulo(claim, known, [times(self.unit, step)], equations))


def _number(digits: Iterable[tuple[int, str]]) -> Polynomial:
    return total(variable(x) * weight for weight, x in digits)


def _gap(digits: Sequence[tuple[int, str]], k: fmpq) -> Step:
    """That a binary number is not between k and k + 1, by the two values of its first digit."""
    number, most = _number(digits), sum(weight for weight, _ in digits)
    claim, booleans = integers.gap(number, k), _booleans(x for _, x in digits)
    if 0 <= k < most:
        (weight, x), rest = digits[-1], digits[:-1]
        cases = [(1 - variable(x), k), (variable(x), k - weight)]
        known = total(z * z * integers.gap(_number(rest), j).polynomial for z, j in cases)
        return _modulo(claim, known, [squares([(1, z)], _gap(rest, j)) for z, j in cases], booleans)
    # The claim is d² + d, where d is a sum of bits or of their complements.
    d, room = (number - k - 1, -k - 1) if k < 0 else (k - number, k - most)
    pairs = [(fmpq(weight), variable(x) - int(k >= 0)) for weight, x in digits]
    term = squares([(1, d), (room, ONE), *pairs])
    return _modulo(claim, term.sigma.expand(), [term], booleans)


def _is_bit(value: Polynomial) -> Step:
    return _modulo(value * value == value, ZERO, [], _booleans(sorted(value.variables)))


def _booleans(names: Iterable[str]) -> dict[str, Fact]:
    return {x: Fact.assumed(Polynomial({(x, x): fmpq(1), (x,): fmpq(-1)}) == 0) for x in names}


def _modulo(
    claim: Relation, known: Polynomial, terms: Sequence[Term], equations: Mapping[str, Fact]
) -> Step:
    """From terms with a `known` sum, which the equations reduce to the claim. It cites them all."""
    rules = square_rules(e.relation for e in equations.values())
    quotients = divide(claim.polynomial - known, rules)[1]
    multiples = (
        Multiple(quotients.get(x, ZERO) / e.polynomial.lead, e.step) for x, e in equations.items()
    )
    return Identity(claim, (*terms, *multiples))
