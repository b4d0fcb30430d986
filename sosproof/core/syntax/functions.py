"""The functions that a formula may hold, for text and for Python alike."""

from collections.abc import Callable, Mapping

from sosproof.core.algebra import Polynomial, symbols
from sosproof.core.algebra.printing import brief
from sosproof.errors import InputError

REFUSED = frozenset({"exp", "log", "ln", "arcsin", "arccos", "arctan", "sinh", "cosh", "floor"})
UNARY: Mapping[str, Callable[[Polynomial], Polynomial]] = {
    "sqrt": lambda p: symbols.root(p, 2),
    "cbrt": lambda p: symbols.root(p, 3),
    "abs": symbols.absolute,
    "step": symbols.step,
    "cos": lambda p: symbols.on_circle(p)[0],
    "sin": lambda p: symbols.on_circle(p)[1],
    "tan": lambda p: symbols.on_circle(p)[1] / symbols.on_circle(p)[0],
}
FUNCTIONS = frozenset({*UNARY, "root", "min", "max", *symbols.SUMS})


def applied(function: str, first: Polynomial, *more: Polynomial) -> Polynomial:
    """One of the `FUNCTIONS`."""
    if function in ("min", "max"):
        return (symbols.minimum if function == "min" else symbols.maximum)(first, *more)
    if function in symbols.SUMS:
        names = [min(p.variables) for p in more if p.degree == 1 == len(p.terms) == p.lead]
        if len(set(names)) < len(more) or any(p.symbols for p in more):
            raise InputError(f"{function} takes its term, and then distinct variables")
        return symbols.summed(function, first, names) if more else symbols.open_sum(function, first)
    if function == "root":
        if len(more) != 1 or more[0].degree or more[0].constant.q != 1 or more[0].constant < 1:
            raise InputError(
                f"root takes a whole number for its order, as in root({brief(first)}, 3)"
            )
        return first ** (1 / more[0])
    if more:
        raise InputError(f"{function} takes one argument; a decimal point is '.'")
    return UNARY[function](first)
