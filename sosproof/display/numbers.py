"""The numbers in evidence and in an optimum, line by line."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from sosproof.core.algebra import (
    printing,
)
from sosproof.core.algebra.points import Side
from sosproof.core.kernel import (
    Counterexample,
    DualBound,
    Evidence,
)
from sosproof.core.kernel.moments import MomentFunctional
from sosproof.display.sentences import FEW, Detail, Formula, Sentence, some
from sosproof.search.results import Optimum


def moments(detail: Detail, evidence: Evidence | MomentFunctional) -> list[Sentence]:
    if isinstance(evidence, Counterexample):
        return _box(detail, evidence.box)
    if isinstance(evidence, DualBound):
        share = replace(detail, lines=max(FEW, detail.lines // max(1, len(evidence.parts))))
        every = [
            line
            for part in evidence.parts
            for line in (["for ", detail.formula(part.claim), ":"], *moments(share, part))
        ]
        lead = ["the claim is the sum of these expectations of the given ones"]
        return [lead, *some(every, len(every), detail.lines)]
    values = evidence.moments
    lines = (
        ["Ẽ[", Formula(printing.monomial(m)), "] = ", detail.formula(values[m])]
        for m in printing.ordered(values)[::-1]
    )
    rest = " or follows from the equations" if evidence.reduced else ""
    return [*some(lines, len(values), detail.lines), [f"and every other moment is 0{rest}"]]


def _box(detail: Detail, box: Mapping[str, Side]) -> list[Sentence]:
    """What fixes the irrational coordinates of a point."""
    equations = (["  ", detail.formula(side.equation == 0)] for side in box.values())
    ranges = (
        [
            "  ",
            Formula(f"{printing.number(low)} <= {printing.name(x)} <= {printing.number(high)}"),
        ]
        for x, (low, high, _) in box.items()
    )
    solves, within = (some(lines, len(box), detail.lines) for lines in (equations, ranges))
    return [["it is the one solution of"], *solves, ["with"], *within] if box else []


def bounds(detail: Detail, optimum: Optimum) -> Iterator[Sentence]:
    word = "maximum " if optimum.maximum else "minimum "
    ends = [(">=", optimum.lower_bound), ("<=", optimum.upper_bound)]
    (sign, proved), (other, attained) = ends[::-1] if optimum.maximum else ends
    if proved is not None:
        yield word, Formula(f"{sign} {detail.formula(proved)}"), "  (proved)"
    if (value := optimum.dual_value) is not None and proved is not None:
        low, high = map(detail.formula, sorted([proved, value]))
        span = ["is ", low] if value == proved else ["lies between ", low, " and ", high]
        yield f"the best bound of degree {optimum.degree} ", *span, "  (proved)"
        if optimum.cause and attained is not None and abs(attained - proved) > abs(value - proved):
            yield ["  so there is an integrality gap, if the point below is optimal"]
    if attained is not None and optimum.point is not None:
        bound, where = Formula(f"{other} {detail.formula(attained)}"), detail.values(optimum.point)
        yield word, bound, "  (the value at ", *(where or ["any point"]), ")"
    if optimum.value is not None:
        yield [f"{word} ~ {optimum.value:.10g}  (a floating-point estimate)"]
    for point in optimum.minimizers[: detail.squares // 2]:
        near = ", ".join(f"{printing.name(x)} = {v:.6g}" for x, v in point.items())
        yield [f"  near {printing.brief(near, detail.width)}"]
