"""A problem once it has been read, as plain data.

Its `search` may run anywhere. Its `answer` runs in the caller's process, and believes no finding
until the kernel has checked it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from dataclasses import fields as dataclass_fields
from functools import partial
from math import inf
from typing import Any, Generic, TypeVar

from flint import fmpq

from sosproof import worker
from sosproof.core.algebra import (
    CONTRADICTION,
    Hypothesis,
    Polynomial,
    Relation,
    Sign,
    Variable,
    compare,
    fraction,
    printing,
    variables_of,
)
from sosproof.core.algebra.numbers import approximate
from sosproof.core.algebra.points import Evaluation
from sosproof.core.algebra.printing import brief, natural
from sosproof.core.algebra.relation import is_indexed
from sosproof.core.algebra.sums.components import Component
from sosproof.core.algebra.sums.tensors import symbols_in
from sosproof.core.algebra.sums.unrolling import signature_of
from sosproof.core.kernel import Certificate, Counterexample, ExactPseudoexpectation, Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_proves
from sosproof.core.syntax import Reader
from sosproof.core.syntax.lowering import Statement
from sosproof.core.syntax.text import run_together
from sosproof.core.verification import subjects
from sosproof.core.verification.checking import examine
from sosproof.core.verification.subjects import formula
from sosproof.errors import InputError, InvalidCertificate, OutOfTime, SolverError, TooLarge
from sosproof.progress import Bounds
from sosproof.search import jobs
from sosproof.search.cases import Case, by_cases, read_splits
from sosproof.search.findings import Cause, Estimate, Finding, Point, Proof, Unknown
from sosproof.search.formulas import points
from sosproof.search.options import Cliques, DegreeIn, Options
from sosproof.search.results import Answer, Optimum, Result, Status, coordinates
from sosproof.search.symmetry import SymmetryLike, read_symmetry
from sosproof.worker import Deadline, Listener

A = TypeVar("A", bound=Answer, covariant=True)

VACUOUS = "the hypotheses contradict each other"
ANOTHER_PROBLEM = "the search's pseudoexpectation is about another problem"


def findings_of(
    job: Callable[..., object],
    arguments: tuple[Any, ...],
    deadline: Deadline,
    progress: Listener | None,
) -> Iterator[Any]:
    """What a job in the worker yields, and then `Unknown` if it ran out of time or memory."""
    stages = [""]

    def listen(stage: str) -> None:
        stages.append(f" (at {stage})")
        if progress:
            progress(stage)

    try:
        yield from filter(None, worker.stream(job, arguments, deadline, listen))
    except OutOfTime as error:
        yield Unknown(Cause.OUT_OF_TIME, f"{error}{stages[-1]}. Raise the time limit")
    except SolverError as error:
        yield Unknown(Cause.TOO_LARGE, f"{error}{stages[-1]}")


@dataclass(frozen=True, eq=False)
class Problem(ABC, Generic[A]):
    given: tuple[Hypothesis, ...]
    options: Options
    statement: Statement | None = field(default=None, kw_only=True)  # if it was lowered

    @abstractmethod
    def search(self, deadline: Deadline, progress: Listener | None = None) -> list[Finding]: ...

    @abstractmethod
    def believed(self, findings: Sequence[Finding]) -> A: ...

    def answer(self, findings: Sequence[Finding]) -> A:
        try:
            return self.believed(findings)
        except TooLarge as error:
            return self.believed([Unknown(Cause.TOO_LARGE, f"a proof was found, but {error}")])

    @property
    def degree(self) -> int | None:
        return self.options.degree

    @property
    def key(self) -> str:
        """What a batch's folder knows the problem by. Saved folders depend on this very text."""
        values = {each.name: getattr(self, each.name) for each in dataclass_fields(self)}
        del values["statement"]
        if self.statement:
            values["statement"] = self.statement.subject()
        plain = self.options == Options(self.degree)
        listed = (
            f"degree={self.degree}" if name == "options" and plain else f"{name}={value!r}"
            for name, value in values.items()
        )
        return f"{type(self).__name__}({', '.join(listed)})"

    def stream(
        self,
        job: Callable[..., object],
        goal: object,
        case: Case,
        deadline: Deadline,
        progress: Listener | None,
    ) -> Iterator[Finding]:
        given = tuple(dict.fromkeys(self.given + case)) if case else self.given
        return findings_of(job, (goal, given, self.options, deadline), deadline, progress)

    def checked(self, certificate: Certificate, claim: Relation) -> Theorem:
        (theorem,) = replace(certificate, parameters=self.options.parameters).check().values()
        allowed = self.statement.allowed(theorem.hypotheses) if self.statement else self.given
        require_proves(theorem, claim, allowed)
        return theorem

    def checked_moments(self, moments: ExactPseudoexpectation) -> Certificate:
        is_ours = moments.degree == self.degree and set(moments.hypotheses).issuperset(self.given)
        require(is_ours, ANOTHER_PROBLEM)
        (evidence := Certificate(moments)).check()
        return evidence

    def refuting(self, claim: Relation, point: Point, statement: Statement | None) -> Certificate:
        """The checked counterexample. A statement's symbols may be irrational at a rational point,
        so there the subject holds the claim that fails.
        """
        given = tuple(statement.polynomial_given) if statement else self.given
        sizes = {x: int(point.values.get(x, fmpq()).p) for x in _sizes([claim, *given])}
        values = {x: value for x, value in point.values.items() if x not in sizes}
        claim = CONTRADICTION if statement else claim
        evidence = Counterexample(given, claim, values, point.box, sizes)
        certificate = Certificate(evidence, subject=statement.subject() if statement else None)
        examine(certificate)
        return certificate

    def is_above(self, hypothesis: Hypothesis) -> bool:
        degrees = (p.degree_without(self.options.parameters) for p in hypothesis.entries)
        return max(degrees) > (self.degree or 0)

    def fields(self, status: Status, reason: str) -> dict[str, Any]:
        unused = tuple(g for g in self.given if self.degree is not None and self.is_above(g))
        if unused and status is not Status.DISPROVED:
            listed = brief(", ".join(map(brief, unused[:50])), 200)
            reason += f". Unused, being of degree above {self.degree}: {listed}"
        return {"status": status, "reason": reason, "hypotheses": self.given, "unused": unused}


@dataclass(frozen=True, eq=False)
class Claims(Problem[Result]):
    """Do they all hold? There is one finding for each, up to the first counterexample."""

    claims: tuple[Relation, ...]
    splits: tuple[Polynomial, ...]

    @staticmethod
    def read(
        claim: object,
        given: object,
        cases: object,
        degree: int | None = None,
        degree_in: DegreeIn = None,
        cliques: Cliques = None,
        solver: str | None = None,
        integers: object = (),
        parameters: object = (),
        symmetry: SymmetryLike = True,
    ) -> "Claims":
        reader = Reader(() if integers is None else integers)
        splits, fixed = read_splits(reader, cases), reader.parameters(parameters)
        claims, hypotheses = reader.problem(claim, given)
        polynomials = [*splits, *(p for r in (*claims, *hypotheses) for p in r.entries)]
        if odd := [p for p in splits if reader.scope and p.free_indices]:
            raise InputError(f"cases cannot split on {brief(odd[0])}, which has a free index")
        if reader.scope and (degree_in or cliques):
            raise InputError("degree_in and cliques are for statements with no indices")
        chosen = Options.read(
            [] if reader.scope else polynomials, degree, degree_in, cliques, solver
        )
        if fixed:
            chosen = replace(chosen, parameters=_among(fixed, polynomials))
        goals = [claim.polynomial for claim in claims]
        chosen = replace(chosen, symmetry=read_symmetry(symmetry, goals, hypotheses))
        return Claims(
            tuple(hypotheses), chosen, tuple(claims), splits, statement=_stated_by(reader)
        )

    def search(
        self, deadline: Deadline, progress: Listener | None = None, n_jobs: int | None = 1
    ) -> list[Finding]:
        findings: list[Finding] = []
        for place in range(len(self.claims)):
            solve = partial(self.in_case, place, progress and _Here(progress))
            findings.append(by_cases(solve, self.splits, n_jobs, deadline))
            if isinstance(findings[-1], Point):
                break
        return findings

    def in_case(
        self, place: int, progress: Listener | None, case: Case, deadline: Deadline
    ) -> Finding:
        if self.statement:
            alone = replace(self.statement, claims=self.statement.claims[place : place + 1])
            return _best(self.stream(jobs.prove_formula, alone, case, deadline, progress))
        claim, job = self.claims[place], jobs.prove
        if any(map(is_indexed, (claim, *self.given, *case))):
            job = jobs.prove_indexed
        elif self.options.parameters and self.degree is not None:
            job = jobs.prove_for_fixed
        return _best(self.stream(job, claim, case, deadline, progress))

    def believed(self, findings: Sequence[Finding]) -> Result:
        named: dict[str, Theorem] = {}
        failure, refutation, several = None, None, len(self.claims) > 1
        for place, (claim, finding) in enumerate(zip(self.claims, findings, strict=False), 1):
            if isinstance(finding, Point):
                return self.disproved(claim, finding)
            if isinstance(finding, Unknown) and failure is None:
                failure = self.unknown(claim, finding)
            elif isinstance(finding, Proof):
                name = f"claim {place}" if several else "claim"
                named[name] = self.checked(finding.certificate, claim)
                if finding.refutation:
                    refutation = self.checked(finding.refutation, CONTRADICTION)
        if failure is not None:
            return failure
        theorems = list(named.values())
        require(len(theorems) == len(self.claims), "the search left out a claim")
        reason = _checked(theorems)
        if self.statement and (conditions := self.statement.conditions):
            reason += f", where {brief(', '.join(conditions), 300)}"
        if refutation:
            reason += f"; but {VACUOUS}, so they prove any claim"
            named["contradiction"] = refutation  # so that the warning stays with the file
        return Result(
            **self.fields(Status.PROVED, reason),
            certificate=_stated(self.statement, named),
            theorem=theorems[0],
            vacuous=refutation is not None,
        )

    def unknown(self, claim: Relation, stop: Unknown) -> Result:
        evidence = None
        if (fixed := self.options.parameters) and stop.cause is Cause.NO_PROOF_OF_DEGREE:
            # The search counted the parameters toward the degree, so that settles nothing.
            what = f"degree {self.degree} for fixed {brief(', '.join(sorted(fixed)))}"
            stop = Unknown(Cause.NOT_FOUND, f"found no proof of {what}, though one may exist")
        if moments := stop.moments:
            require(moments.claim == claim, ANOTHER_PROBLEM)
            evidence = self.checked_moments(moments)
        reason = f"for {brief(claim)}: {stop.reason}" if self.claims[1:] else stop.reason
        return Result(**self.fields(Status.UNKNOWN, reason), cause=stop.cause, evidence=evidence)

    def disproved(self, claim: Relation, found: Point) -> Result:
        names = self.statement.variables if self.statement else variables_of(self.claims)
        zeros = {x: fmpq() for x in names if x not in found.box and type(x) is not Component}
        point = Point(zeros | {**found.values}, found.box)
        if self.statement:
            if (failing := self.statement.failing(point)) is None:
                raise InvalidCertificate("the search's point is no counterexample")
            claim = failing
        else:
            sizes = _sizes([claim, *self.given])
            names = [*sizes, *sorted(point.middle.keys() - sizes, key=natural)]
        evidence = self.refuting(claim, point, self.statement)
        what = "the relations hold" if claim == CONTRADICTION else f"{brief(claim)} fails"
        if names:
            reason = f"{what} at {brief(point.text(names), 300)}"
        elif self.statement:
            reason = what
        elif claim == CONTRADICTION and self.given:
            reason = "the relations are true of the numbers in them, so there is no contradiction"
        else:
            reason = "the claim is false, and depends on no variable"
        read = [*(self.claims if self.statement else [claim]), *self.given]
        decimals = (source for r in read for p in r.entries for source in sorted(p.sources))
        if decimal := next((text for text in decimals if text[0] != "`"), ""):
            reason += (
                f". Note that the float {decimal} was read as that exact decimal; if it stands "
                "for another number, pass a Fraction or text"
            )
        every = frozenset(names)
        for name in names if len(names) < 100 else ():
            if meant := run_together(name, every):
                reason += f". Note that {name} is one variable; the product is written {meant}"
        return Result(
            **self.fields(Status.DISPROVED, reason),
            counterexample=coordinates(point, names),
            evidence=evidence,
        )


@dataclass(frozen=True, eq=False)
class Objective(Problem[Optimum]):
    """How low does f go? For a maximum, `sign` is −1 and f is the negated objective."""

    f: Polynomial
    sign: int

    @staticmethod
    def read(
        sign: int,
        objective: object,
        given: object,
        *options: Any,
        integers: object = (),
        symmetry: SymmetryLike = True,
        both_sides: bool = False,
        **named: Any,
    ) -> "Objective":
        reader = Reader(() if integers is None else integers)
        f = reader.expression(objective)
        # The statement's claim holds the objective, until there is a bound to put in.
        (claim,), hypotheses = reader.problem(
            Relation(f if sign > 0 else -f, Sign.NONNEGATIVE), given
        )
        f, entries = claim.polynomial, (p for g in hypotheses for p in g.entries)
        chosen = Options.read([f, *entries], *options, **named)
        chosen = replace(chosen, symmetry=read_symmetry(symmetry, [f], hypotheses))
        chosen = chosen.on_both_sides(both_sides)
        if both_sides and chosen.degree is None:
            raise InputError("both_sides needs a degree, since each has a relaxation of its own")
        if both_sides and reader.integers:
            raise InputError("both_sides takes no integers, whose proofs are not Putinar's")
        return Objective(tuple(hypotheses), chosen, f, sign, statement=_stated_by(reader))

    def search(self, deadline: Deadline, progress: Listener | None = None) -> list[Finding]:
        """The last finding of each kind, which is the best."""
        if self.statement and self.statement.integers:
            findings = self.stream(jobs.minimize_whole, self.statement, (), deadline, progress)
        else:
            findings = self.stream(jobs.minimize, self.f, (), deadline, progress)
        last: dict[type, Finding] = {}
        ends = [-inf, inf]
        for finding in findings:
            last[type(finding)] = finding
            if progress and isinstance(finding, Proof) and not finding.refutation:
                ends[0] = approximate(finding.bound)
            elif (
                progress
                and isinstance(finding, Point)
                and self.f.variables <= finding.middle.keys()
            ):
                ends[1] = approximate(self.f.at(finding.middle))
            else:
                continue
            low, high = sorted(self.sign * end for end in ends)
            progress(
                Bounds(f"{'minimum' if self.sign > 0 else 'maximum'} in [{low:.8g}, {high:.8g}]")
            )
        return list(last.values())

    def believed(self, findings: Sequence[Finding]) -> Optimum:
        f, sign, last = self.f, self.sign, {type(finding): finding for finding in findings}
        proof, point, estimate, stop = (
            last.get(kind) for kind in (Proof, Point, Estimate, Unknown)
        )

        if isinstance(proof, Proof) and proof.refutation:
            theorem = self.checked(proof.refutation, CONTRADICTION)
            statement = self.statement and replace(self.statement, claims=(CONTRADICTION,))
            return Optimum(
                **self.fields(Status.PROVED, f"there is no feasible point: {VACUOUS}"),
                certificate=_stated(statement, {"claim": theorem}),
                theorem=theorem,
                vacuous=True,
                maximum=sign < 0,
            )
        fields: dict[str, Any] = {"maximum": sign < 0, "degree": self.degree}
        proved, attained = ("lower_bound", "upper_bound")[::sign]
        if self.statement:
            if isinstance(proof, Proof) and points.frees_an_angle(self.statement):
                stop = Unknown(Cause.NOT_FOUND, points.ONLY_THE_CIRCLE)
            estimate, point = points.confirmed(self.statement, estimate, point)
        if isinstance(point, Point):
            value, witness = self.attained(point)
            names = (
                self.statement.variables if self.statement else sorted(point.middle, key=natural)
            )
            fields |= {"point": coordinates(point, names), "witness": witness}
            fields[attained] = fraction(sign * value)
        if isinstance(estimate, Estimate) and estimate.value is not None:
            fields |= {
                "value": sign * estimate.value + 0.0,
                "minimizers": estimate.minimizers,
                "flat": estimate.flat,
            }
        if not isinstance(proof, Proof):
            if not isinstance(stop, Unknown):
                raise InvalidCertificate("the search gave neither a bound nor a reason")
            return Optimum(**self.fields(Status.UNKNOWN, stop.reason), cause=stop.cause, **fields)
        theorem = self.checked(proof.certificate, f >= proof.bound)
        fields[proved] = fraction(sign * proof.bound)
        reason = _checked([theorem])
        if isinstance(moments := last.get(ExactPseudoexpectation), ExactPseudoexpectation):
            require(not (moments.claim.polynomial - f).degree, ANOTHER_PROBLEM)
            fields["evidence"] = self.checked_moments(moments)
            fields["dual_value"] = fraction(sign * moments.expect(f))
            reason += f", and a pseudoexpectation of degree {self.degree}"
            if isinstance(stop, Unknown) and stop.cause is Cause.NOT_FOUND:
                stop = Unknown(Cause.NO_PROOF_OF_DEGREE, "a higher degree may give a better one")
        elif self.options.both_sides:
            reason += ", but no exact pseudoexpectation was found for the other side"
        if isinstance(stop, Unknown):
            reason += f"; the bound may not be tight: {stop.reason}"
        elif not fields.get("minimizers"):
            reason += "; no point was found to attain the bound, which may only be approached"
        return Optimum(
            **self.fields(Status.PROVED, reason),
            **fields,
            cause=stop.cause if isinstance(stop, Unknown) else None,
            certificate=_stated(self.claiming(">=", proof.bound), {"claim": theorem}),
            dual=proof.dual,
            theorem=theorem,
        )

    def attained(self, point: Point) -> tuple[fmpq, Certificate]:
        """The value at a feasible point or just above it, and the evidence of that."""
        at = self.statement.evaluation(point) if self.statement else Evaluation(point)
        if at is None:
            raise InvalidCertificate("the best point is infeasible")
        value = at.above(self.f)
        return value, self.refuting(self.f > value, point, self.claiming(">", value))

    def claiming(self, symbol: str, bound: fmpq) -> Statement | None:
        """The statement that f >= bound or f > bound, in the objective as it was written."""
        if not self.statement:
            return None
        written = self.statement.claims[0].polynomial * self.sign
        symbol = symbol if self.sign > 0 else symbol.replace(">", "<")
        claim = compare(written, symbol, Polynomial.of(bound * self.sign))
        return replace(self.statement, claims=(claim,))


class _Here:
    """A listener that hears only this process: a copy sent to another does nothing."""

    def __init__(self, listener: Listener | None = None) -> None:
        self.listener = listener

    def __call__(self, stage: str) -> None:
        if self.listener:
            self.listener(stage)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Here, ()


def _best(findings: Iterable[Finding]) -> Finding:
    """The solver's word that no proof exists stands, if the time ran out while it was rounded."""
    *earlier, last = findings
    return earlier[-1] if earlier and isinstance(last, Unknown) and not last.moments else last


def _sizes(relations: Sequence[Hypothesis]) -> list[str]:
    """A point holds their values beside those of the variables."""
    signature = signature_of(relations) if any(map(is_indexed, relations)) else {}
    return sorted(x for x, shape in signature.items() if shape is None)


def _among(parameters: set[str], polynomials: Sequence[Polynomial]) -> frozenset[str]:
    """The variables and symbols that they name. A vector's name stands for all its entries."""
    names = set().union(*map(symbols_in, polynomials))
    stems = {x: Variable.named(x).stem for x in names}
    if odd := parameters.difference(names, stems.values()):
        raise InputError(f"the parameter {printing.name(min(odd))} is not in the statement")
    return frozenset(x for x in names if x in parameters or stems[x] in parameters)


def _stated_by(reader: Reader) -> Statement | None:
    """A name in `integers` that is no variable's may be a slip, which would change the answer."""
    names = reader.statement.variables if reader.statement else []
    if odd := (reader.integers or set()).difference(names, (Variable.named(x).stem for x in names)):
        raise InputError(f"integers names {printing.name(min(odd))}, but there is no such variable")
    if not (statement := reader.statement):
        return None
    # Texts that are clear alone may be ambiguous together. Their printed forms never are.
    with suppress(InvalidCertificate):
        again = formula.statement_in(statement.subject())
        if (again.claims, again.given) == (statement.claims, statement.given):
            return statement
    claims = tuple(Relation(r.polynomial, r.sign) for r in statement.claims)
    given = (
        Relation(g.polynomial, g.sign) if isinstance(g, Relation) else g for g in statement.given
    )
    return replace(statement, claims=claims, given=tuple(given))


def _stated(statement: Statement | None, theorems: Mapping[str, Theorem]) -> Certificate:
    """The certificate, with a statement that lowers to these theorems when it is read again."""
    subject = statement.subject() if statement else None
    if subject:
        subjects.checked(subject, theorems, None)
    parameters = next(iter(theorems.values())).parameters
    return Certificate({name: t.step for name, t in theorems.items()}, parameters, subject)


def _checked(theorems: list[Theorem]) -> str:
    kind = "Putinar proof" if all(theorem.putinar for theorem in theorems) else "proof"
    return f"the kernel checked a {kind} of degree {max(theorem.degree for theorem in theorems)}"
