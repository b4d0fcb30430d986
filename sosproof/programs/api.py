"""The call that users make. Whatever the worker finds is checked here before it is believed."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from flint import fmpq

from sosproof import worker
from sosproof.algebra import CONTRADICTION, Hypothesis, Polynomial, fraction, printing, rational
from sosproof.algebra.terms import optional_degree
from sosproof.errors import InputError
from sosproof.kernel import Theorem
from sosproof.kernel.squares import require
from sosproof.kernel.statements import require_proves
from sosproof.programs.findings import Estimate, Found
from sosproof.programs.problem import MARK, Problem, read
from sosproof.programs.templates import entrywise
from sosproof.prover.findings import GaveUp
from sosproof.prover.questions import Listener, findings_of
from sosproof.prover.results import Answer, Status
from sosproof.syntax import polynomial, to_sympy

SHOWN = 60


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Answer):
    """The answer of `find`. `certificate` proves every claim with `values` for the unknowns.

    That no better values exist is not proved: `estimate` is the solver's floating-point optimum.
    """

    values: dict[str, Fraction] = field(default_factory=dict)
    objective: Fraction | None = None
    estimate: float | None = None
    unbounded: bool = False  # so the solver says

    def __call__(self, thing: object) -> Any:
        """A polynomial, relation, array or SymPy object, with the values put in.

        What has no variable left comes back as a Fraction, unless it came from SymPy.
        """
        if not self:
            raise InputError(f"no values were found: {self.reason}")
        if isinstance(thing, Hypothesis):
            return thing.substitute(self.values)
        if hasattr(thing, "xreplace"):
            symbolic = thing.doit()  # type: ignore[attr-defined]
            if hasattr(symbolic, "as_explicit"):
                symbolic = symbolic.as_explicit()
            return symbolic.xreplace(to_sympy(self.values, like=symbolic))
        if not hasattr(thing, "shape"):
            return entrywise(self._value, thing)
        import numpy as np

        from sosproof.algebra.array import Array

        entries = np.array(entrywise(self._value, thing), dtype=object)
        return entries.view(Array) if entries.ndim else entries.item()

    def _value(self, entry: object) -> Any:
        if isinstance(entry, Hypothesis):
            return self(entry)
        p = polynomial(entry).substitute(self.values)
        return p if p.degree else fraction(p.constant)

    def __str__(self) -> str:
        head, *proof = super().__str__().split("\n")
        exact = [] if self.objective is None else [("objective", self.objective)]
        exact += [(printing.name(x), v) for x, v in self.values.items()]
        lines = [f"{x} = {printing.brief(printing.number(rational(v)))}" for x, v in exact[:SHOWN]]
        lines += [f"... and {len(exact) - SHOWN:,} more"] * (len(exact) > SHOWN)
        if self.estimate is not None:
            lines.append(f"optimum ~ {self.estimate:.8g}  (a floating-point estimate)")
        return "\n".join([head, *lines, *proof])


def find(
    claims: object,
    given: object = (),
    *,
    unknowns: object,
    minimize: object = None,
    maximize: object = None,
    degree: int | None = None,
    time_limit: float | None = 60,
    progress: Listener | None = None,
) -> Solution:
    """Find rational values for the unknowns that make the claims hold, and prove that they do.

    The claims are inequalities, equations and matrix inequalities, affine in the unknowns. Each
    is to hold for all values of the other variables that satisfy `given`, and its own hypotheses
    if it is made with `claim`. With a `degree`, every proof is a Putinar proof within it.
    """
    deadline = worker.Deadline(time_limit)
    if minimize is not None and maximize is not None:
        raise InputError("a program has one objective: pass minimize or maximize, not both")
    sign, objective = (1, minimize) if maximize is None else (-1, maximize)
    problem = read(claims, given, unknowns, 0 if objective is None else objective)
    # The search judges gaps by the size of its cost, which a constant would only blur.
    offset = problem.cost.constant
    scale = sign * _unit(problem.cost - offset)
    problem = replace(problem, cost=(problem.cost - offset) / scale)
    arguments = (problem, optional_degree(degree))
    findings = findings_of("sosproof.programs.search:search", arguments, deadline, progress)
    last: dict[type, Any] = {type(finding): finding for finding in findings}
    found, stop, estimate = last.get(Found), last.get(GaveUp), last.get(Estimate)
    fields: dict[str, Any] = {"cause": stop and stop.cause}
    if estimate and estimate.cost == -float("inf"):
        fields["unbounded"] = True
    elif estimate:
        fields["estimate"] = float(scale) * estimate.cost + float(offset)
    if found is None:
        assert stop
        return Solution(status=Status.UNKNOWN, reason=stop.reason, **fields)
    solved = problem.fixed(found.values)
    theorems = _checked(solved, found)
    reason = "the kernel checked every claim with these values, within degree "
    reason += str(max(theorem.degree for theorem in theorems))
    if found.refutation:
        reason += "; but the hypotheses of a claim contradict each other, so they prove anything"
    if stop:
        reason += f"; the values may not be the best: {stop.reason}"
    return Solution(
        status=Status.PROVED,
        reason=reason,
        hypotheses=tuple(dict.fromkeys(g for c in solved.claims for g in c.given)),
        certificate=found.certificate,
        theorem=theorems[0],
        vacuous=bool(found.refutation),
        values={x.removeprefix(MARK): fraction(found.values[x]) for x in problem.unknowns},
        objective=None if objective is None else fraction(scale * solved.cost.constant + offset),
        **fields,
    )


def _unit(cost: Polynomial) -> fmpq:
    """A lone unknown's coefficient, so that it is the unknown itself that comes out simple."""
    return cost.content if len(cost.terms) == 1 else fmpq(1)


def _checked(solved: Problem, found: Found) -> list[Theorem]:
    theorems = list(found.certificate.check().values())
    require(len(theorems) == len(solved.claims), "the search left out a claim")
    for theorem, c in zip(theorems, solved.claims, strict=True):
        require_proves(theorem, c.relation, c.given)
    for theorem in found.refutation.check().values() if found.refutation else ():
        require(theorem.conclusion == CONTRADICTION, "the search refuted nothing")
    return theorems
