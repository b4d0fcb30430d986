"""Products and powers of sparse term tables, sized before they are computed.

flint ends the process, uncatchably, when it runs out of memory, so the limits come first. They
bound each operation, and the active budget bounds all of them together.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache, reduce
from itertools import chain, filterfalse, groupby, repeat
from math import comb, prod
from numbers import Integral, Number
from operator import mul
from types import MappingProxyType

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

from sosproof.core.algebra.budget import FACTOR, TERM, active, arithmetic, spend
from sosproof.errors import InputError, TooLarge

# The sorted names of a monomial's factors: ("x", "x", "y") is x²y, and () is 1.
Monomial = tuple[str, ...]
Terms = Mapping[Monomial, fmpq]

MAX_DEGREE = 4_096
MAX_TERMS = 2_000_000
MAX_BITS = 1_000_000
MAX_WORDS = 30_000_000  # the memory of one expansion: its factors and its coefficients' limbs
MAX_PAIRS = 100_000_000  # the time of one product

# flint's exponent vectors are dense, so it is faster only for long products in few variables.
FLINT_PAIRS, FLINT_VARIABLES = 400, 64
FEW_VARIABLES = 8

LONG = 1_000  # bits, from which a sum of fractions costs much more than the term that it is in

ONE = fmpq(1)


def degree(terms: Terms) -> int:
    return max(map(len, terms)) if terms else 0


def names(terms: Terms) -> frozenset[str]:
    return frozenset(chain.from_iterable(terms))


def powers(monomial: Monomial) -> list[tuple[str, int]]:
    """Each variable of a monomial, with its exponent."""
    if len(monomial) > 2 * FEW_VARIABLES:
        return [(name, len(list(run))) for name, run in groupby(monomial)]
    exponents: dict[str, int] = {}
    for name in monomial:
        exponents[name] = exponents.get(name, 0) + 1
    return list(exponents.items())


def require_room(count: int, top: int, bits: int = 0) -> None:
    """Refuse a polynomial of `count` terms, degree `top` and coefficients of `bits` bits."""
    if top > MAX_DEGREE:
        raise TooLarge(f"the degree would be past the limit of {MAX_DEGREE:,}")
    if bits > MAX_BITS:
        raise TooLarge(f"a coefficient would be past the limit of {MAX_BITS:,} bits")
    limit = min(MAX_TERMS, MAX_WORDS // (1 + top + bits // 64))
    if count > limit:
        raise TooLarge(f"the expansion would be past the limit of {limit:,} terms at degree {top}")


def checked_degree(value: object) -> int:
    """A degree that a user asked for."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        hint = "" if isinstance(value, Number) else ". Several relations go in one list"
        raise InputError(f"the degree must be a whole number, 0 or more, not {value!r}{hint}")
    require_room(0, int(value))
    return int(value)


def optional_degree(value: object) -> int | None:
    return None if value is None else checked_degree(value)


def copy(terms: Terms) -> dict[Monomial, fmpq]:
    # `dict` would look up each key of a read-only view.
    return terms.copy() if type(terms) is MappingProxyType else dict(terms)


def include(
    result: dict[Monomial, fmpq], pairs: Iterable[tuple[Monomial, fmpq]]
) -> dict[Monomial, fmpq]:
    """Add terms to a table, in place."""
    for monomial, c in pairs:
        known = result.get(monomial)
        result[monomial] = c if known is None else plus(known, c)
    return result


def plus(a: fmpq, b: fmpq) -> fmpq:
    """a + b. The budget is charged for long numbers, since a sum can outgrow its summands."""
    if (bits := a.height_bits()) > LONG:
        spend(arithmetic(bits, b.height_bits()))
    return a + b


def height(numbers: Iterable[fmpq]) -> int:
    return max([0, *map(fmpq.height_bits, numbers)])


def denominator_bits(numbers: Iterable[fmpq]) -> int:
    """The bits of their common denominator, which flint uses for a polynomial or a matrix."""
    common = fmpz(1)
    for q, _ in groupby(map(fmpq.denom, numbers)):
        common = common.lcm(q)
        if (bits := common.bit_length()) > LONG:
            spend(arithmetic(bits, q.bit_length()))
    return int(common.bit_length()) - 1


def common_height(numbers: Collection[fmpq]) -> int:
    """A bound on their bits, when written over their common denominator."""
    return height(numbers) + denominator_bits(numbers)


def charge_read(terms: Terms) -> None:
    """Charge the budget for one pass through a table, as to compare it or to hash it."""
    if budget := active():
        bits = sum(map(fmpq.height_bits, terms.values()))
        budget.spend(TERM * (1 + len(terms)) // 2 + FACTOR * sum(map(len, terms)) + bits // 16)


def add(first: Terms, *others: Terms) -> dict[Monomial, fmpq]:
    result = copy(first)
    for other in others:
        include(result, other.items())
    return result


def multiply(left: Terms, right: Terms) -> dict[Monomial, fmpq]:
    if len(left) == 1 == len(right):  # as when a formula is built factor by factor
        ((first, a),), ((second, b),) = left.items(), right.items()
        if (top := len(first) + len(second)) <= MAX_DEGREE:
            if budget := active():
                budget.spend(3 * TERM + FACTOR * top + arithmetic(a.height_bits(), b.height_bits()))
            return {tuple(sorted(first + second)): a * b}
    if not (left and right):
        return {}
    for constant, other in ((left, right), (right, left)):
        if len(constant) == 1 and (scale := constant.get(())) is not None:
            if len(other) > FLINT_PAIRS and scale.height_bits() > FLINT_PAIRS:
                require_room(len(other), 0, _bits(other) + scale.height_bits())
            if budget := active():
                each = TERM + arithmetic(height(other.values()), scale.height_bits())
                budget.spend(3 * TERM + len(other) * each + FACTOR * sum(map(len, other)))
            return copy(other) if scale == ONE else {m: c * scale for m, c in other.items()}
    pairs, top = len(left) * len(right), degree(left) + degree(right)
    require_room(0, top)
    if pairs > FLINT_PAIRS:
        order = sorted(names(left) | names(right))
        count = min(pairs, comb(len(order) + top, top))
        require_room(count, top, bits := _bits(left) + _bits(right))
        if pairs > MAX_PAIRS:
            raise TooLarge(f"a product is past the limit of {MAX_PAIRS:,} pairs of terms")
        if len(order) <= FLINT_VARIABLES and pairs > 4 * count:
            if active():
                below = denominator_bits(left.values()) + denominator_bits(right.values())
                _charge_flint(len(left) + len(right) + count, pairs, len(order), top, bits, below)
            return from_flint(to_flint(left, order) * to_flint(right, order), order)
    if budget := active():
        each = TERM + FACTOR * top + arithmetic(height(left.values()), height(right.values()))
        budget.spend(3 * TERM + pairs * each)
    result: dict[Monomial, fmpq] = {}
    for first, a in left.items():
        for second, b in right.items():
            monomial = tuple(sorted(first + second))
            known = result.get(monomial)
            result[monomial] = a * b if known is None else plus(known, a * b)
    return result


def add_square(result: dict[Monomial, fmpq], weight: fmpq, base: Terms) -> dict[Monomial, fmpq]:
    """Add weight·base² to a table, in place, with one product for each unordered pair of terms."""
    pairs, top, bits = len(base) * (len(base) + 1) // 2, 2 * degree(base), height(base.values())
    if top > MAX_DEGREE or pairs > FLINT_PAIRS:
        require_room(0, top)
        variables = len(names(base))
        require_room(count := min(pairs, comb(variables + top, top)), top, 2 * bits)
        if pairs > MAX_PAIRS or (variables <= FLINT_VARIABLES and pairs > 3 * count):
            return include(result, multiply(multiply(base, base), {(): weight}).items())
    spend(3 * TERM + pairs * (TERM + FACTOR * top + arithmetic(bits + weight.height_bits(), bits)))
    rest = list(base.items())
    for place, (first, a) in enumerate(rest):
        once = weight * a
        twice = once + once
        for second, b in rest[place:]:
            monomial, c = tuple(sorted(first + second)), (once if second is first else twice) * b
            known = result.get(monomial)
            result[monomial] = c if known is None else plus(known, c)
    return result


def _charge_flint(count: int, pairs: int, variables: int, top: int, bits: int, below: int) -> None:
    """Charge for `count` terms, with `bits` in each numerator and `below` in the denominator."""
    factors = top // 2 if variables == 1 else top  # its degrees are then distinct
    each = TERM * (2 + variables // 3) + FACTOR * factors + arithmetic(bits + below, below)
    spend(count * each + pairs * (2 + arithmetic(bits + below, bits + below) // 50))


def power(base: Terms, exponent: int) -> dict[Monomial, fmpq]:
    if len(base) == 1 and exponent:  # a power of a variable, most often
        ((monomial, c),) = base.items()
        if c == ONE and 0 < len(monomial) * exponent <= MAX_DEGREE:
            spend(TERM + FACTOR * len(monomial) * exponent)
            return {tuple(sorted(monomial * exponent)): c}
    top = degree(base) * exponent
    require_room(0, top, bits := (_bits(base) + (len(base) - 1).bit_length()) * exponent)
    if exponent == 0:
        return {(): fmpq(1)}
    if len(base) <= 1:
        spend(TERM + FACTOR * top + arithmetic(bits, bits) // 10)  # it needs no gcd
        return {tuple(sorted(m * exponent)) if m else (): c**exponent for m, c in base.items()}
    order = sorted(names(base))
    count = min(comb(len(base) + exponent - 1, exponent), comb(len(order) + top, top))
    require_room(count, top, (_bits(base) + len(base).bit_length()) * exponent)
    if exponent == 2:
        return add_square({}, ONE, base)
    if len(order) <= FLINT_VARIABLES:
        if active():
            below = denominator_bits(base.values()) * exponent
            _charge_flint(count, count * len(base), len(order), top, bits, below)
        raised = to_flint(base, order) ** exponent
        if count <= FLINT_PAIRS and len(raised) == count:  # no term has cancelled
            return dict(zip(_support(tuple(base), exponent), raised.coeffs(), strict=True))
        return from_flint(raised, order)
    charge_read(base)
    result = copy(base)
    for _ in range(exponent - 1):
        result = multiply(result, base)
    return result


@lru_cache(maxsize=16)  # a proof about data raises one shape of polynomial for each sample
def _support(monomials: tuple[Monomial, ...], exponent: int) -> list[Monomial]:
    """The monomials of a power of their sum, in flint's order."""
    base = dict.fromkeys(monomials, ONE)
    order = sorted(names(base))
    return list(from_flint(to_flint(base, order) ** exponent, order))


def evaluate(terms: Terms, point: Mapping[str, fmpq]) -> fmpq:
    if len(terms) > 4 * len(point) and degree(terms) <= 2 * FEW_VARIABLES:
        return _by_horner(terms, point)
    if not (budget := active()):
        value = point.__getitem__
        return sum((reduce(mul, map(value, m), c) for m, c in terms.items()), fmpq())
    result = fmpq()
    for monomial, c in terms.items():
        budget.spend(TERM + FACTOR * len(monomial))
        for name, exponent in powers(monomial):
            bits = point[name].height_bits() * exponent
            budget.spend(TERM + arithmetic(bits, bits) // 10 + arithmetic(bits, c.height_bits()))
            c *= point[name] ** exponent
        result = plus(result, c)
    return result


def _by_horner(terms: Terms, point: Mapping[str, fmpq]) -> fmpq:
    """For a dense polynomial, whose terms share all but their last factors."""
    result, bits = fmpq(), height(point.values())
    while terms:
        if budget := active():
            each = 2 * TERM + FACTOR * degree(terms) + arithmetic(height(terms.values()), bits)
            budget.spend(len(terms) * (each + bits // 16))
        result = plus(result, terms.get((), fmpq()))
        terms = include({}, ((m[:-1], c * point[m[-1]]) for m, c in terms.items() if m))
    return result


def substitute(terms: Terms, values: Mapping[str, Terms]) -> dict[Monomial, fmpq]:
    for table in (terms, *values.values()):
        charge_read(table)
    spend(TERM * (10 + 5 * len(terms)))
    # Terms that share their replaced part share its expansion.
    cofactors: dict[Monomial, dict[Monomial, fmpq]] = {}
    for monomial, c in terms.items():
        replaced = tuple(filter(values.__contains__, monomial))
        kept = tuple(filterfalse(values.__contains__, monomial))
        cofactors.setdefault(replaced, {})[kept] = c
    products, top, bits = _require_room_for_all(cofactors, values)
    if products > FLINT_PAIRS and all(degree(p) <= 1 for p in values.values()):
        before = sorted(names(terms))
        images = [values.get(x, {(x,): ONE}) for x in before]
        after = sorted(frozenset().union(*map(names, images)))
        if len(before) <= FEW_VARIABLES >= len(after) > 0:  # a change of coordinates
            below = sum(denominator_bits(p.values()) for p in images) * top
            bits, below = bits + _bits(terms), below + denominator_bits(terms.values())
            count = min(products, comb(len(after) + top, top))
            _charge_flint(0, 10 * products, len(after), top, bits, below)
            require_room(count, top, bits + below)
            composed = to_flint(terms, before).compose(*(to_flint(p, after) for p in images))
            _charge_flint(len(terms) + len(composed), 0, len(after), top, bits, below)
            return from_flint(composed, after)
    raised = cache(lambda name, exponent: power(values[name], exponent))
    result: dict[Monomial, fmpq] = {}
    for replaced, rest in cofactors.items():
        factors = [raised(name, exponent) for name, exponent in powers(replaced)]
        factors.insert(0 if len(rest) == 1 else len(factors), rest)  # a short factor is cheap early
        include(result, reduce(multiply, factors).items())
    return result


def _require_room_for_all(
    cofactors: Mapping[Monomial, Terms], values: Mapping[str, Terms]
) -> tuple[int, int, int]:
    """Size a substitution by the sum of its expansions, each of which alone may be small.

    Returns their terms in all, the degree, and the bits of a coefficient.
    """
    sizes = {
        name: (len(p), degree(p), _bits(p) + len(p).bit_length()) for name, p in values.items()
    }
    spread = len(frozenset().union(*map(names, values.values())))
    count = top = bits = 0
    for replaced, rest in cofactors.items():
        parts = [(*sizes[name], n) for name, n in powers(replaced)]
        high = sum(d * n for _, d, _, n in parts)
        require_room(0, top := max(top, high + degree(rest)))
        bits = max(bits, sum(b * n for _, _, b, n in parts))
        products = prod(comb(length + n - 1, n) for length, _, _, n in parts)
        count += len(rest) * min(products, comb(spread + high, high))
    require_room(count, top, bits)
    return count, top, bits


def _bits(terms: Terms) -> int:
    bits = height(terms.values())
    return bits if bits > 1 else 0  # powers of ±1 do not grow


def to_flint(terms: Terms, order: list[str]) -> fmpq_mpoly:
    context = fmpq_mpoly_ctx.get(("x", len(order)))
    if len(order) <= FEW_VARIABLES:
        return context.from_dict({tuple(map(m.count, order)): c for m, c in terms.items()})
    zeros = dict.fromkeys(order, 0)
    return context.from_dict(
        {tuple((zeros | dict(powers(m))).values()): c for m, c in terms.items()}
    )


def from_flint(polynomial: fmpq_mpoly, order: list[str]) -> dict[Monomial, fmpq]:
    key = tuple(order)
    return {_monomial(key, tuple(map(int, exponents))): c for exponents, c in polynomial.terms()}


@lru_cache(maxsize=1 << 12)  # the instances of one lemma then share their monomials
def _monomial(order: tuple[str, ...], exponents: tuple[int, ...]) -> Monomial:
    return tuple(chain.from_iterable(map(repeat, order, exponents)))
