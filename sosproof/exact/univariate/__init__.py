"""Claims in one variable, decided exactly and without a solver."""

from collections.abc import Sequence

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, Relation, Sign, compare, variables_of
from sosproof.core.algebra.univariate import dense
from sosproof.core.kernel import Assume, Cases, Step, derive
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ZERO, ex_falso
from sosproof.exact.univariate.cells import Cells
from sosproof.exact.univariate.intervals import Interval

__all__ = ["decide"]

NEGATIONS = {Sign.NONNEGATIVE: ["<"], Sign.POSITIVE: ["<="], Sign.ZERO: ["<", ">"]}


def decide(
    claim: Relation, premises: Sequence[Assume], degree: int | None = None, *, cases: bool = True
) -> Step | dict[str, fmpq] | None:
    """A proof or a rational counterexample of a claim in one variable.

    On the line, a half-line or a closed interval with rational ends, the proof is a Putinar
    proof. On any other set it splits into `cases`. With a `degree`, only a Putinar proof within
    it is returned. Otherwise None means that the claim has several variables, that it needs
    hypotheses in other variables, or that it fails only at irrational points.
    """
    hypotheses = [premise.hypothesis for premise in premises]
    names = variables_of([claim]) or variables_of(hypotheses) or ["x"]
    if len(names) > 1:
        return None
    (name,) = names
    facts = [
        Fact(g, premise)
        for g, premise in zip(hypotheses, premises, strict=True)
        if isinstance(g, Relation) and g.variables <= {name}
    ]
    if claim.sign is not Sign.ZERO and (step := _on_interval(name, claim, facts)):
        if degree is not None:
            theorem = derive([step])[step]
            return step if theorem.putinar and theorem.degree <= degree else None
        return step
    denials = {}
    for symbol in NEGATIONS[claim.sign]:
        denial = compare(claim.polynomial, symbol, ZERO)
        denials[symbol] = Cells(name, [*facts, Fact.assumed(denial)])
    if solutions := [point for cells in denials.values() for point in cells.solutions()]:
        points = [point for point in solutions if point is not None]
        if not points or len(facts) < len(premises):
            return None
        return dict.fromkeys(variables_of([claim, *hypotheses]), min(points, key=fmpq.height_bits))
    if degree is not None or not cases:
        return None
    if claim == CONTRADICTION:
        return Cells(name, facts).refutation()
    branches = [(symbol, ex_falso(claim, cells.refutation())) for symbol, cells in denials.items()]
    return Cases(claim.polynomial, ((claim.sign.value, Assume(claim)), *branches))


def _on_interval(name: str, claim: Relation, facts: Sequence[Fact]) -> Step | None:
    interval = Interval(name)
    for fact in facts:
        if not fact.is_equation and fact.relation.degree in (1, 2):
            interval = interval.within(dense(fact.polynomial), fact.step)
    return next(filter(None, (wider.prove(claim) for wider in interval.supersets())), None)
