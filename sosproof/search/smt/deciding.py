"""Searches the cases of a script for a model, and otherwise joins their refutations."""

import os
from collections import defaultdict
from typing import Any

from flint import fmpq

from sosproof import worker
from sosproof.core.algebra import CONTRADICTION, printing
from sosproof.core.algebra.terms import optional_degree
from sosproof.core.kernel import Certificate, Counterexample, Step, in_order
from sosproof.core.syntax.formula import Rule, Valuation
from sosproof.core.syntax.smtlib import MAX_MEGABYTES, Script, parse_script
from sosproof.core.verification.subjects.smtlib import require_model, require_refutation
from sosproof.errors import OutOfTime, SolverError, TooLarge
from sosproof.files import PathLike, read_text
from sosproof.search import Cause, Result, Status
from sosproof.search.findings import Point
from sosproof.search.results import coordinates
from sosproof.search.smt.conflicts import Conflict, Conflicts
from sosproof.search.smt.theory import Theory, used
from sosproof.search.smt.trail import Trail
from sosproof.worker import Listener

SUBJECT = {"kind": "smtlib"}

# One hard case must not hide an easy model, so each gets a few seconds, and more in later rounds.
FIRST_SECONDS, GROWTH = 3.0, 4
MAX_PROOF_SIZE = 30_000_000  # steps times rules: the kernel keeps each step's hypotheses


def refute_smtlib(
    path: PathLike,
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    progress: Listener | None = None,
) -> Result:
    """Prove that an SMT-LIB script is unsatisfiable, or find a model as the counterexample.

    Parameters
    ----------
    path : path of a .smt2 file
    degree, time_limit, progress
        As for `prove`. The degree applies to each case.

    Returns
    -------
    Result
        `verify(certificate, data=path)` checks its proof or its model against the script.
    """
    deadline = worker.Deadline(time_limit)
    theory = Theory(optional_degree(degree), deadline, progress)
    arguments = (read_text(path, MAX_MEGABYTES), os.fspath(path))
    try:
        script, rules = worker.call(_read, arguments, deadline)
        return _Search(script, rules, theory).run()
    except OutOfTime as error:
        return _unknown(Cause.OUT_OF_TIME, f"{error}. Raise the time limit")
    except SolverError as error:
        return _unknown(Cause.TOO_LARGE, str(error))


def _read(text: str, name: str) -> tuple[Script, list[Rule]]:
    """It runs in the worker, because expanding a short script can take long."""
    script = parse_script(text, name)
    return script, script.formula.rules()


class _Search:
    def __init__(self, script: Script, rules: list[Rule], theory: Theory) -> None:
        self.script, self.rules, self.theory = script, rules, theory
        self.guarded: defaultdict[int | None, list[Rule]] = defaultdict(list)
        for rule in rules:
            self.guarded[rule.guard].append(rule)
        self.conflicts = Conflicts(script.formula)
        self.proved: list[Conflict] = []
        self.unsettled: list[Result] = []
        self.at = Valuation(script.formula, Point(dict.fromkeys(script.variables, fmpq())))

    def run(self) -> Result:
        for conflict in self.conflicts.evident(self.rules):
            self.theory.deadline.require()
            self.proved.append(conflict)
        seconds = FIRST_SECONDS
        while (last := self.round(seconds)) is not None:
            if last.proof:
                return self.unsat(last.proof)
            if not any(map(self.theory.may_improve, self.unsettled)):
                first = self.unsettled[0]
                case = printing.brief(", ".join(map(printing.brief, first.hypotheses)), 300)
                return _unknown(first.cause, f"for the case {case}: {first.reason}")
            seconds *= GROWTH
        return self.sat()

    def round(self, seconds: float) -> Conflict | None:
        """Go through the cases. Returns the conflict that ends them, or None at a model."""
        trail = Trail(self.conflicts, self.proved)
        self.unsettled.clear()
        hard: set[int] = set()
        while not self.at.is_model:
            self.theory.deadline.require()
            if (conflict := trail.propagate()) is None:
                active = [rule for n in (None, *trail.level) for rule in self.guarded.get(n, ())]
                choice = self.choice(trail, active)
                conflict = self.examine(active, choice is None, seconds, hard)
                if conflict is None:
                    # The point may have moved, and another option may hold there.
                    if (choice := self.choice(trail, active)) is not None:
                        trail.decide(choice)
                    continue
            conflict = trail.learn(conflict)
            if not conflict.literals:
                return conflict
            if conflict.proof:
                self.proved.append(conflict)
        return None

    def choice(self, trail: Trail, active: list[Rule]) -> int | None:
        """An option of an open disjunction: of one that fails at the point, if there is one."""
        easy = None
        for rule in active:
            if rule.options and trail.level.keys().isdisjoint(rule.options):
                free = [n for n in rule.options if ~n not in trail.level]
                if not (holding := [n for n in free if self.at.holds[n]]):
                    return free[0]
                easy = holding[0] if easy is None else easy
        return easy

    def examine(
        self, active: list[Rule], complete: bool, seconds: float, hard: set[int]
    ) -> Conflict | None:
        """Move the point onto the chosen relations, or find a conflict among them.

        A group with a relation that was `hard` to settle is left until the case is complete.
        """
        groups = self.failing_groups(active)
        alone = len(groups) == 1 and len(self.guarded) == 1
        conflict = None
        for group in groups:
            self.theory.deadline.require()
            nodes = {rule.node for rule in group}
            if not complete and not hard.isdisjoint(nodes):
                continue
            limit = self.theory.longest if alone else seconds
            found = self.theory.settle(group, self.at.values, limit)
            if isinstance(found, Point):
                self.at.move(found)
            elif found.theorem:
                conflict = self.conflicts.among(used(group, found), found.theorem.step)
                self.proved.append(conflict)
                return conflict
            elif complete:
                self.unsettled.append(found)
                conflict = conflict or self.conflicts.among(group, None)
            else:
                hard |= nodes
        return conflict

    def failing_groups(self, active: list[Rule]) -> list[list[Rule]]:
        """The relations that fail at the point, each with all that variables link to it.

        The smallest group comes first, and within a group the oldest choice.
        """
        places: dict[int, int] = {}
        for place, rule in enumerate(active):
            if rule.options is None:
                places.setdefault(rule.node, place)
        groups, seen = [], set()
        for start in places:
            if self.at.holds[start] or start in seen:
                continue
            group, names = [start], set[str]()
            seen.add(start)
            for node in group:  # it grows on the way
                fresh = active[places[node]].relation.variables - names
                names |= fresh
                linked = {n ^ sign for x in fresh for n in self.at.readers[x] for sign in (0, 1)}
                group += [n for n in linked - seen if n in places]
                seen |= linked & places.keys()
            groups.append([active[place] for place in sorted(map(places.__getitem__, group))])
        return sorted(groups, key=len)

    def unsat(self, proof: Step) -> Result:
        if len(in_order([proof])) * len(self.rules) > MAX_PROOF_SIZE:
            return _unknown(Cause.TOO_LARGE, "the proof has too many cases for the kernel to check")
        certificate = Certificate({"claim": proof}, subject=SUBJECT)
        try:
            theorem = certificate.check()["claim"]
        except TooLarge as error:
            return _unknown(Cause.TOO_LARGE, f"a proof was found, but at {error}")
        require_refutation(self.script, theorem)
        return Result(
            status=Status.PROVED,
            reason="the script is unsat, by a refutation that the kernel checked",
            hypotheses=tuple(sorted(theorem.hypotheses, key=str)),
            certificate=certificate,
            theorem=theorem,
        )

    def sat(self) -> Result:
        holding = [r.relation for r in self.rules if r.options is None and self.at.holds[r.node]]
        point, sorts = self.at.point, self.script.sorts
        evidence = Counterexample(
            tuple(dict.fromkeys(holding)), CONTRADICTION, point.values, point.box
        )
        evidence.check()
        require_model(self.script, evidence)
        model: dict[str, Any] = coordinates(point, sorts)
        model |= {x: model[x] > 0 for x, sort in sorts.items() if sort == "Bool"}
        where = ", ".join(
            f"{printing.name(x)} = {str(v).lower()}" if isinstance(v, bool) else point.text([x])
            for x, v in model.items()
        )
        return Result(
            status=Status.DISPROVED,
            reason=f"the script is sat, with {printing.brief(where, 300)}"
            if where
            else "the script is sat",
            counterexample=model,
            evidence=Certificate(evidence, subject=SUBJECT),
        )


def _unknown(cause: Cause | None, reason: str) -> Result:
    return Result(status=Status.UNKNOWN, reason=reason, cause=cause)
