"""The call that users make. Whatever the worker finds is checked here before it is believed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from flint import fmpq

from sosproof import worker
from sosproof.core.algebra import (
    CONTRADICTION,
    Hypothesis,
    Polynomial,
    fraction,
    printing,
    rational,
)
from sosproof.core.algebra.numbers import approximate, short_decimal
from sosproof.core.kernel import Certificate, DualBound, Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_proves
from sosproof.core.syntax import PolynomialLike, RelationLike, polynomial, to_sympy
from sosproof.errors import InputError
from sosproof.exact.terms import ZERO
from sosproof.progress import Bounds, ProgressLike, watched
from sosproof.search import jobs
from sosproof.search.findings import Cause, Estimate, Proof, Unknown
from sosproof.search.options import Cliques, DegreeIn, Options
from sosproof.search.problems import findings_of
from sosproof.search.results import Answer, Status
from sosproof.search.symmetry import SymmetryLike, read_symmetry
from sosproof.search.unknowns.problem import ConditionalClaim, Problem, read
from sosproof.search.unknowns.templates import entrywise
from sosproof.search.unknowns.written import as_written, put_in, with_values

SHOWN = 60


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Answer):
    """The answer of `find`. `certificate` proves every claim with `values` for the unknowns.

    `estimate` is the solver's floating-point optimum. With `both_sides`, `evidence` is a checked
    dual bound. It shows that no values with Putinar proofs of its degrees have a better objective
    than `dual_value` or, if that is None, that there are no such values at all.
    """

    values: dict[str, Fraction] = field(default_factory=dict)
    objective: Fraction | None = None
    estimate: float | None = None
    unbounded: bool = False  # so the solver says
    evidence: Certificate | None = None
    dual_value: Fraction | None = None

    def __call__(self, thing: object) -> Any:
        """A polynomial, relation, array or SymPy object, with the values put in.

        What has no variable left comes back as a Fraction, unless it came from SymPy.
        """
        if not self:
            raise InputError(f"no values were found: {self.reason}")
        if isinstance(thing, Hypothesis):
            return with_values(thing, self.values)
        if hasattr(thing, "xreplace"):
            symbolic = thing.doit()  # type: ignore[attr-defined]
            if hasattr(symbolic, "as_explicit"):
                symbolic = symbolic.as_explicit()
            return symbolic.xreplace(to_sympy(self.values, like=symbolic))
        if not hasattr(thing, "shape"):
            return entrywise(self._value, thing)
        import numpy as np

        from sosproof.core.algebra.array import Array

        entries = np.array(entrywise(self._value, thing), dtype=object)
        return entries.view(Array) if entries.ndim else entries.item()

    def _value(self, entry: Any) -> Any:
        if isinstance(entry, Hypothesis):
            return self(entry)
        p = put_in(polynomial(entry), self.values)
        return p if p.degree else fraction(p.constant)

    def __str__(self) -> str:
        head, *proof = super().__str__().split("\n")
        exact = [] if self.objective is None else [("objective", self.objective)]
        exact += [] if self.dual_value is None else [("dual value", self.dual_value)]
        exact += [(printing.name(x), v) for x, v in self.values.items()]
        lines = [f"{x} = {printing.brief(printing.number(rational(v)))}" for x, v in exact[:SHOWN]]
        if len(exact) > SHOWN:
            lines.append(f"... and {len(exact) - SHOWN:,} more")
        if self.estimate is not None:
            lines.append(f"optimum ~ {self.estimate:.8g}  (a floating-point estimate)")
        return "\n".join([head, *lines, *proof])


def find(
    claims: RelationLike | ConditionalClaim,
    given: RelationLike = (),
    *,
    unknowns: PolynomialLike | Iterable[Any],
    minimize: PolynomialLike | None = None,
    maximize: PolynomialLike | None = None,
    degree: int | None = None,
    degree_in: DegreeIn = None,
    cliques: Cliques = None,
    solver: str | None = None,
    symmetry: SymmetryLike = True,
    both_sides: bool = False,
    time_limit: float | None = 60,
    progress: ProgressLike = None,
) -> Solution:
    """Find rational values for the unknowns that make the claims hold, and prove that they do.

    Parameters
    ----------
    claims : relations
        Inequalities, equations and matrix inequalities, affine in the unknowns. Each is to hold
        for all values of the other variables that satisfy `given`, and its own hypotheses if it
        is made with `claim`.
    unknowns : names, variables, arrays or templates
    minimize, maximize : polynomial, optional
        A linear objective in the unknowns.
    given, degree, time_limit, degree_in, cliques, solver, symmetry, progress
        As for `prove`. Generators must keep every claim. If the time runs out, the best values so
        far are returned.
    both_sides : bool
        Also prove that no better values have Putinar proofs of the degree, or that none have.

    Returns
    -------
    Solution
    """
    deadline = worker.Deadline(time_limit)
    if minimize is not None and maximize is not None:
        raise InputError("a program has one objective: pass minimize or maximize, not both")
    sign, objective = (1, minimize) if maximize is None else (-1, maximize)
    problem, written = read(claims, given, unknowns, 0 if objective is None else objective)
    # The search judges gaps by the size of its cost, which a constant would only blur.
    offset = problem.cost.constant
    scale = sign * _unit(problem.cost - offset)
    problem = replace(problem, cost=(problem.cost - offset) / scale)
    polynomials = [p for c in problem.claims for r in (c.relation, *c.given) for p in r.entries]
    options = Options.read(
        polynomials, degree, degree_in, cliques, solver, without=problem.unknowns
    )
    for c in problem.claims:
        group = read_symmetry(symmetry, c.relation.entries, c.given, polynomials)
        options = replace(options, symmetry=group)
    options = options.on_both_sides(both_sides)
    last: dict[type, Any] = {}
    with watched(progress, time_limit) as listener:
        for finding in findings_of(jobs.find, (problem, options, deadline), deadline, listener):
            last[type(finding)] = finding
            if listener and isinstance(finding, Proof) and problem.cost:
                value = approximate(problem.cost.at(finding.values) * scale + offset)
                listener(Bounds(f"best so far {value:.8g}"))
    found, stop, estimate = last.get(Proof), last.get(Unknown), last.get(Estimate)
    fields: dict[str, Any] = {"cause": stop and stop.cause}
    if estimate and estimate.value == -float("inf"):
        fields["unbounded"] = True
    elif estimate:
        fields["estimate"] = float(scale) * estimate.value + float(offset)
    other_side = ""
    if dual := last.get(DualBound):
        fields["evidence"] = _checked_dual(problem, options, dual, problem.cost if found else ZERO)
        degrees = sorted({part.degree for part in dual.parts if part.variables}) or [degree or 0]
        proofs = f"Putinar proofs of degree {degrees[0]}"
        proofs = "Putinar proofs of the degrees in `evidence`" if degrees[1:] else proofs
        if found is None:
            reason = f"the program is infeasible with {proofs}: an exact dual solution shows it"
            fields["cause"] = Cause.NO_PROOF_OF_DEGREE
            return Solution(status=Status.UNKNOWN, reason=reason, **fields)
        limit = offset - scale * dual.conclusion.polynomial.constant
        fields["dual_value"] = fraction(limit)
        other_side = f"; no values with {proofs} do better than {_outwards(limit, sign)}"
    elif both_sides and problem.bisected:
        other_side = "; the other side has no exact evidence, as the program is not affine"
    elif both_sides and (problem.cost or found is None):
        other_side = "; no exact evidence was found for the other side"
    if found is None:
        assert stop
        return Solution(status=Status.UNKNOWN, reason=stop.reason + other_side, **fields)
    values, theorems = found.values, _checked(problem, found)
    reason = "the kernel checked every claim with these values, within degree "
    reason += str(max(theorem.degree for theorem in theorems)) + other_side
    certificate = found.certificate
    if found.refutation:
        reason += "; but the hypotheses of a claim contradict each other, so they prove anything"
        # The warning stays with the file.
        (contradiction,) = found.refutation.content.values()
        certificate = Certificate({**certificate.content, "contradiction": contradiction})
    if written:
        certificate = as_written(certificate, written, values)
    if stop:
        reason += f"; the values may not be the best: {stop.reason}"
    return Solution(
        status=Status.PROVED,
        reason=reason,
        hypotheses=tuple(dict.fromkeys(g for c in problem.claims for g in c.hypotheses(values))),
        certificate=certificate,
        theorem=theorems[0],
        vacuous=bool(found.refutation),
        values={u: fraction(values[u]) for u in problem.unknowns},
        objective=None if objective is None else fraction(scale * problem.cost.at(values) + offset),
        **fields,
    )


def _unit(cost: Polynomial) -> fmpq:
    """A lone unknown's coefficient, so that it is the unknown itself that comes out simple."""
    return cost.content if len(cost.terms) == 1 else fmpq(1)


def _outwards(limit: fmpq, sign: int) -> str:
    """A long fraction is cut to a decimal that is still a bound."""
    if limit.height_bits() > 32:
        limit = short_decimal(sign * limit - abs(limit) / 10**8, sign * limit) * sign
    return printing.number(limit)


def _checked_dual(
    problem: Problem, options: Options, dual: DualBound, cost: Polynomial
) -> Certificate:
    """It must bound the cost from below, or conclude a contradiction if that is zero."""
    (evidence := Certificate(dual)).check()
    unknowns, rest = frozenset(problem.unknowns), dual.conclusion.polynomial - cost
    claims = {(r, c.given) for c in problem.claims for r in c.inequalities(unknowns)}
    require(
        dual.unknowns == unknowns
        and all((part.claim, part.hypotheses) in claims for part in dual.parts)
        and all(part.degree >= (options.degree or 0) for part in dual.parts)
        and (not rest.degree if cost else dual.conclusion == CONTRADICTION),
        "the search's dual bound is about another program",
    )
    return evidence


def _checked(problem: Problem, found: Proof) -> list[Theorem]:
    theorems = list(found.certificate.check().values())
    require(len(theorems) == len(problem.claims), "the search left out a claim")
    for theorem, c in zip(theorems, problem.claims, strict=True):
        require_proves(theorem, c.stated(found.values), c.hypotheses(found.values))
    for theorem in found.refutation.check().values() if found.refutation else ():
        require(theorem.conclusion == CONTRADICTION, "the search refuted nothing")
    return theorems
