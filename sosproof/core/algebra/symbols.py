"""Quotients, roots, absolute values, steps, sines and cosines, as variables of polynomials.

Each is named by its own formula, so that equal ones are one variable. `definition` gives the
relations that tie it to its argument. They can hold just where the formula is defined.
"""

from collections.abc import Iterable, Mapping
from functools import reduce
from hashlib import sha256
from itertools import permutations
from math import factorial

from flint import fmpq

from sosproof.core.algebra.polynomial import MAX_NAME, Polynomial, Symbol, product, total, variable
from sosproof.core.algebra.printing import brief, ordered
from sosproof.core.algebra.relation import Relation, variables_of
from sosproof.core.algebra.sums.components import Component
from sosproof.core.algebra.terms import MAX_DEGREE, require_room
from sosproof.errors import InputError, TooLarge

MAX_DEPTH, MAX_TEXT, MAX_SYMBOLS = 50, 100_000, 2_000
MAX_SUMMANDS = 10_000
SUMS = ("cyc", "sym")
ONE = Polynomial.of(1)


def _symbol(
    function: str, argument: Polynomial, text: str, order: int = 0, negated: bool = False
) -> Polynomial:
    if argument.is_indexed:
        raise InputError(
            f"{brief(text, 60)} is no polynomial, and indexed symbols take only polynomials. "
            "Give it a symbol of its own, as in x[i]*y[i] = 1"
        )
    inner = argument.symbols
    depth = 1 + (inner[-1].depth if inner else 0)
    if depth > MAX_DEPTH or len(text) > MAX_TEXT or len(inner) > MAX_SYMBOLS:
        raise TooLarge(
            f"{brief(text, 60)} is past the limits of {MAX_DEPTH} nested functions, "
            f"{MAX_SYMBOLS:,} functions in all, or {MAX_TEXT:,} characters"
        )
    fits = len(text) <= MAX_NAME and "`" not in text
    symbol = Symbol(text if fits else f"{function} {sha256(text.encode()).hexdigest()[:32]}")
    symbol.function, symbol.argument, symbol.text = function, argument, text
    symbol.order, symbol.depth, symbol.negated = order, depth, negated
    return as_polynomial(symbol)


def _primitive(p: Polynomial) -> tuple[fmpq, Polynomial]:
    """p as a number times a polynomial with coprime whole coefficients, the first positive."""
    unit = p.content if p.terms[ordered(p.terms)[0]] > 0 else -p.content
    return unit, p * (1 / unit)


def power(base: Polynomial, exponent: Polynomial) -> Polynomial:
    """For a rational exponent m/n in lowest terms, the m-th power of the real n-th root."""
    if exponent.degree:
        raise InputError(f"an exponent must be a rational number, not {brief(exponent)}")
    m, n = int(exponent.constant.p), int(exponent.constant.q)
    if n > MAX_DEGREE:
        raise InputError(f"the exponent {brief(exponent, 40)} is no simple fraction, such as 1/3")
    base = root(base, n) if n > 1 else base
    result = (reciprocal(base) if m < 0 else base) ** abs(m)
    if not exponent.sources:
        return result
    return Polynomial(result.terms, result.sources | exponent.sources)


def reciprocal(p: Polynomial) -> Polynomial:
    if not p:
        raise InputError("division by zero")
    if len(p.terms) > 1:
        unit, p = _primitive(p)
        return _symbol("reciprocal", p, f"1/({p})", negated=unit < 0) * (1 / unit)
    ((monomial, c),) = p.terms.items()
    sizes = [x for x in monomial if isinstance(x, Component) and x.size]
    inverses = [variable(Component((), x.size, -x.power)) for x in sizes]
    parts = (as_polynomial(x) for x in monomial if x not in sizes)
    factors = (
        _symbol("reciprocal", x, f"1/({x})" if str(x)[0] == "1" else f"1/{x}") for x in parts
    )
    return product([Polynomial({(): 1 / c}, p.sources), *factors, *inverses])


def as_polynomial(name: str) -> Polynomial:
    """A variable or a symbol."""
    if isinstance(name, Symbol):
        return Polynomial({(name,): fmpq(1)}, name.argument.sources | {name})
    return variable(name)


def root(p: Polynomial, order: int) -> Polynomial:
    """The real root, which is not negative if the order is even."""
    require_room(1, order)
    if not p.degree and (value := rational_root(p.constant, order)) is not None:
        return Polynomial({(): value}, p.sources)
    return _symbol("root", p, f"sqrt({p})" if order == 2 else f"root({p}, {order})", order)


def rational_root(value: fmpq, order: int) -> fmpq | None:
    size = fmpq(abs(value.p).root(order), value.q.root(order))
    return next((x for x in (size, -size) if x**order == value), None)


def absolute(p: Polynomial) -> Polynomial:
    if not p.degree:
        return Polynomial({(): abs(p.constant)}, p.sources)
    unit, p = _primitive(p)
    return _symbol("abs", p, f"abs({p})") * abs(unit)


def step(p: Polynomial) -> Polynomial:
    """1 where p > 0, and otherwise 0."""
    if not p.degree:
        return Polynomial({(): fmpq(int(p.constant > 0))}, p.sources)
    p /= p.content
    return _symbol("step", p, f"step({p})")


def maximum(*values: Polynomial) -> Polynomial:
    return reduce(lambda a, b: (a + b + absolute(a - b)) * fmpq(1, 2), values)


def minimum(*values: Polynomial) -> Polynomial:
    return -maximum(*(-p for p in values))


def on_circle(angle: Polynomial) -> tuple[Polynomial, Polynomial]:
    """The cosine and the sine, by the addition formulas, in those of each variable."""
    if angle.symbols or any(len(m) != 1 or c.q != 1 for m, c in angle.terms.items()):
        raise InputError(
            f"an angle must be a whole combination of variables such as 2*x - y, not {brief(angle)}"
        )
    if not angle.variables.isdisjoint(("pi", "π")):
        raise InputError("pi is not supported in an angle, where it would be taken for a variable")
    cos, sin = ONE, 0 * ONE
    for (x,), count in angle.terms.items():
        require_room(1, int(abs(count.p)))
        c, s = (_symbol(f, variable(x), f"{f}({variable(x)})") for f in ("cos", "sin"))
        s = s if count > 0 else -s
        for _ in range(int(abs(count.p))):
            cos, sin = cos * c - sin * s, sin * c + cos * s
    return cos, sin


def open_sum(function: str, summand: Polynomial) -> Polynomial:
    """A cyclic or symmetric sum whose variables are not known yet. See `closed`."""
    _require_no_sum(summand)
    return _symbol(function, summand, f"{function}({summand})")


def summed(function: str, summand: Polynomial, names: list[str]) -> Polynomial:
    """Over every rotation of the names for `cyc`, and every permutation for `sym`."""
    _require_no_sum(summand)
    if not names:
        raise InputError(f"here {function} needs its variables, as in {function}(a*b, a, b, c)")
    count = factorial(min(len(names), 10)) if function == "sym" else len(names)
    if count * (1 + len(summand.symbols)) > MAX_SUMMANDS:
        raise TooLarge(f"the sum is past the limit of {MAX_SUMMANDS:,} terms and functions")
    rotations = [names[k:] + names[:k] for k in range(len(names))]
    orders = permutations(names) if function == "sym" else rotations
    changes = (dict(zip(names, map(variable, order), strict=True)) for order in orders)
    return total(rewritten(summand, change, names) for change in changes)


def closed(p: Polynomial, names: list[str]) -> Polynomial:
    """With each open sum worked out over these variables."""
    return rewritten(p, {}, names) if any(s.function in SUMS for s in p.symbols) else p


def _require_no_sum(summand: Polynomial) -> None:
    if any(symbol.function in SUMS for symbol in summand.symbols):
        raise InputError("a sum inside a sum must name its variables, as in cyc(a*b, a, b, c)")


def rewritten(p: Polynomial, change: Mapping[str, Polynomial], names: list[str]) -> Polynomial:
    """Substitute inside the symbols too."""
    values, sources = dict(change), set(p.sources.difference(p.symbols))
    for symbol in p.symbols:
        argument = Polynomial(symbol.argument.terms).substitute(values)
        match symbol.function:
            case "reciprocal":
                value = reciprocal(argument)
            case "root":
                value = root(argument, symbol.order)
            case "abs":
                value = absolute(argument)
            case "step":
                value = step(argument)
            case "cos" | "sin":
                value = on_circle(argument)[symbol.function == "sin"]
            case _:
                value = summed(symbol.function, symbol.argument, names)
        values[symbol] = value
        sources |= value.sources
    result = Polynomial(p.terms).substitute(values)
    return Polynomial(result.terms, result.sources | sources)


def free_variables(polynomials: Iterable[Polynomial]) -> list[str]:
    """Those that are no symbols, even if they occur only inside one, in natural order."""
    parts = (q for p in polynomials for q in (p, *(symbol.argument for symbol in p.symbols)))
    return [x for x in variables_of(parts) if not isinstance(x, Symbol)]


def definition(symbol: Symbol) -> list[Relation]:
    """The relations that fix its value, the equation first.

    They leave out the angle of a sine or a cosine, which is enough for a proof.
    """
    x, p = as_polynomial(symbol), symbol.argument
    match symbol.function:
        case "reciprocal":
            return [x * p == 1]
        case "root":
            equation = x**symbol.order == p
            return [equation] if symbol.order % 2 else [equation, x >= 0]
        case "abs":
            return [x * x == p * p, x >= 0]
        case "step":
            return [x * x == x, x * p + 1 - x > 0, (x - 1) * p >= 0]
        case "cos" | "sin":
            cos, sin = on_circle(p)
            return [cos * cos + sin * sin == 1]
    raise InputError(
        f"here {brief(symbol.text)} needs its variables, as in {symbol.function}(a*b, a, b, c)"
    )


def condition(symbol: Symbol) -> str | None:
    """Where it is defined, unless that is everywhere."""
    p = symbol.argument
    if symbol.function == "reciprocal":
        return f"{p} != 0"
    if symbol.function == "root" and symbol.order % 2 == 0 and (p.degree or p.constant < 0):
        return f"{p} >= 0"
    return None
