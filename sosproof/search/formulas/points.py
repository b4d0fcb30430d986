"""From points of the lowered problem to points of the statement."""

from collections.abc import Mapping
from math import atan2
from operator import itemgetter
from typing import SupportsFloat, TypeVar

from flint import fmpq

from sosproof.core.algebra.numbers import approximate, binary, near
from sosproof.core.syntax.lowering import Statement
from sosproof.search.findings import Estimate, Finding, Point
from sosproof.tolerances import TARGET_GAP

ONLY_THE_CIRCLE = "of sin and cos, a proof can use only that their squares add up to 1"

N = TypeVar("N", bound=SupportsFloat)


def own_coordinates(statement: Statement, point: Mapping[str, N]) -> dict[str, N | float]:
    """Those of the statement's variables. One that is missing may be known by its symbols."""
    known: dict[str, N | float] = {}
    circles = {(s.function, str(s.argument)): point.get(s, 0) for s in statement.symbols}
    for symbol in statement.symbols:
        if symbol in point and len(p := symbol.argument.terms) == 1 == symbol.argument.degree:
            ((x,),) = p
            if symbol.function == "cos":
                known[x] = atan2(circles["sin", str(symbol.argument)], point[symbol])
            elif symbol.function == "root":
                known[x] = float(point[symbol]) ** symbol.order / float(symbol.argument.lead)
    return {x: point[x] if x in point else known.get(x, 0) for x in statement.variables}


def confirmed(
    statement: Statement, estimate: Finding | None, point: Finding | None
) -> tuple[Estimate | None, Point | None]:
    """For the minimum of the statement's claim: what holds of the lowered problem's findings."""
    f = statement.claims[0].polynomial
    lowered = estimate.minimizers if isinstance(estimate, Estimate) else []
    minimizers = [own_coordinates(statement, x) for x in lowered]
    nearby = (
        [own_coordinates(statement, point.values)]
        if isinstance(point, Point) and not point.box
        else []
    )
    nearby += ({x: near(v, 1e-7 * abs(v) + 1e-12) for x, v in at.items()} for at in minimizers)
    candidates = [
        Point({x: binary(v) if isinstance(v, float) else fmpq(v) for x, v in at.items()})
        for at in nearby
    ]
    values = [(at.above(f), x) for x in candidates if (at := statement.evaluation(x))]
    if isinstance(point, Point) and point.box and (at := statement.evaluation(point)):
        value = at.above(f)  # a rational point is simpler, so it wins a near tie
        values.append((value + binary(TARGET_GAP / 100) * abs(value), point))
    least, best = min(values, key=itemgetter(0), default=(None, None))
    if not isinstance(estimate, Estimate):
        return None, best
    if frees_an_angle(statement):
        return Estimate(None if least is None else approximate(least), [], False), best
    periodic = any(symbol.function == "cos" for symbol in statement.symbols)
    return Estimate(estimate.value, minimizers, estimate.flat and not periodic), best


def frees_an_angle(statement: Statement) -> bool:
    """Whether an angle occurs outside its sine too. Lowering then allows points that are none."""
    parts = [p for r in (*statement.claims, *statement.given) for p in r.entries]
    parts += (s.argument for s in statement.symbols if s.function not in ("cos", "sin"))
    angles = (s.argument.variables for s in statement.symbols if s.function == "cos")
    return any(angle & p.variables for angle in angles for p in parts)
