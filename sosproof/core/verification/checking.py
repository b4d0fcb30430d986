"""Checks a certificate, and that it says what the caller expects."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from sosproof.core.algebra import Hypothesis, Relation, variables_of
from sosproof.core.algebra.budget import Budget
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import is_indexed
from sosproof.core.algebra.terms import optional_degree
from sosproof.core.kernel import (
    Cases,
    Certificate,
    DualBound,
    Evidence,
    ExactPseudoexpectation,
    Step,
    Theorem,
    in_order,
)
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import (
    ONLY_FOR_ITS_DATA,
    not_among,
    require_among,
    require_putinar,
)
from sosproof.core.kernel.steps import premises
from sosproof.core.syntax import Reader, RelationLike, TableLike, VariablesLike
from sosproof.core.syntax.lowering import integrality_facts
from sosproof.core.verification import subjects
from sosproof.core.verification.fields import Unchecked
from sosproof.core.verification.library import load
from sosproof.errors import InputError, InvalidCertificate
from sosproof.files import PathLike

DataLike = TableLike | PathLike  # what a subject is about: a table, or the path of a script


def verify(
    certificate: Certificate | PathLike,
    claim: RelationLike | None = None,
    given: RelationLike | None = None,
    data: DataLike | None = None,
    degree: int | None = None,
    *,
    integers: VariablesLike = (),
) -> Theorem | Evidence:
    """Run the kernel, and return the first theorem, or the one that concludes `claim`.

    Parameters
    ----------
    certificate : Certificate, path or name of a bundled certificate
    claim : relations, optional
        Each must be the conclusion of a theorem. Relations match up to scaling. A theorem about
        the file's constants is first written out at their values.
    given : relations, optional
        With `claim` or `given`, a theorem's hypotheses must be among these.
    data : table, or path of a script, optional
        What the certificate's subject is about.
    degree : int, optional
        Require Putinar proofs of this degree or less, with no parameters.
    integers : variables or their names, optional
        A proof may use that these are whole numbers.

    Returns
    -------
    Theorem, Counterexample, ExactPseudoexpectation or DualBound
        Its `kind` says which. A theorem's `subject` is what was checked of the certificate's.
        Evidence is never accepted for a claim. With `given` and `degree`, a pseudoexpectation
        is accepted if it shows that they have no refutation of that degree.

    Raises
    ------
    InvalidCertificate
        If the certificate is wrong, or does not establish all that was asked.
    """
    found = verify_all(certificate, claim, given, data, degree, integers=integers)
    return next(iter(found.values()))


def verify_all(
    certificate: Certificate | PathLike,
    claim: RelationLike | None = None,
    given: RelationLike | None = None,
    data: DataLike | None = None,
    degree: int | None = None,
    *,
    integers: VariablesLike = (),
) -> Mapping[str, Theorem | Evidence]:
    """As `verify`, but return by name every theorem that was asked about.

    If nothing was asked, that includes any theorem which follows from the file and the `data`.

    Parameters
    ----------
    certificate, claim, given, data, degree, integers
        As for `verify`.
    """
    if isinstance(certificate, str | os.PathLike):
        certificate = load(certificate)
    # A pseudoexpectation that is evidence against a claim carries its certificate.
    certificate = getattr(certificate, "certificate", None) or certificate
    if not isinstance(certificate, Certificate):
        raise InputError(f"expected a certificate or its path, not {type(certificate).__name__}")
    return examine(certificate, data).matching(claim, given, degree, integers)


@dataclass(frozen=True)
class Checked:
    """All that a certificate establishes."""

    found: Mapping[str, Theorem | Evidence]  # its theorems by name, or its evidence by kind
    subject: Mapping[str, object]
    proved: Mapping[Step, Theorem]  # by step
    certificate: Certificate
    budget: Budget  # what is left of the certificate's
    implied: Mapping[str, Theorem] = field(default_factory=dict)  # by its theorems and the data

    @property
    def theorems(self) -> dict[str, Theorem]:
        return {name: item for name, item in self.found.items() if isinstance(item, Theorem)}

    @property
    def evidence(self) -> Evidence | None:
        first = next(iter(self.found.values()))
        return None if isinstance(first, Theorem) else first

    @property
    def is_lowered(self) -> bool:
        """Whether the subject is the statement as it was written, which is then shown first."""
        return self.subject.get("kind") == "formula"

    @property
    def shown(self) -> Mapping[str, Theorem | Evidence]:
        """All that was found, less a counterexample that only holds the point for its subject."""
        return {} if self.is_lowered and self.evidence else self.found

    @property
    def is_complete(self) -> bool:
        """False if the subject is about data that were not passed."""
        return not any(isinstance(value, Unchecked) for value in self.subject.values())

    def matching(
        self, claim: object, given: object, degree: int | None, integers: object = ()
    ) -> Mapping[str, Theorem | Evidence]:
        """What was asked about, as in `verify`."""
        reader, degree = Reader(integers), optional_degree(degree)
        # A file must not say how to read a claim, or it could make x a size in x^2 >= x. With no
        # claim, its conclusions take that place, and say what w[i] is in a hypothesis.
        if claim is None and given is not None:
            reader.survey([r for r in map(claim_of, self.found.values()) if is_indexed(r)])
        if claim is None:
            claims, allowed = list[Relation](), reader.hypotheses(given)
        else:
            claims, allowed = reader.problem(claim, given)
        if claim is None and given is None and degree is None:
            return {**self.found, **self.implied}
        if evidence := self.evidence:
            if claim is None and given is not None and degree is not None:
                _require_satisfies(evidence, allowed, degree)
                return self.found
            raise _no_proof(evidence)
        if reader.integers:
            assumed = frozenset().union(*(t.hypotheses for t in self.theorems.values()))
            allowed += integrality_facts(assumed, reader.whole(variables_of(assumed)))
        if claims:
            return dict(self._proving(part, allowed, degree) for part in claims)
        for theorem in self.theorems.values():
            if given is not None:
                require_among(self._stated(theorem, theorem.hypotheses, allowed), allowed)
            if degree is not None:
                require_putinar(theorem, degree)
        return self.found

    def is_vacuous(self, item: Theorem | Evidence, given: Iterable[Hypothesis] = ()) -> bool:
        """Whether the file refutes a theorem's hypotheses, together with those `given`.

        A file that holds only refutations is not vacuous.
        """
        if not isinstance(item, Theorem) or not self._contradictory:
            return False
        assumed = frozenset().union(*self._contradictory)
        known = assumed.difference(not_among(assumed, item.hypotheses.union(given)))
        return any(hypotheses <= known for hypotheses in self._contradictory)

    @cached_property
    def _contradictory(self) -> set[frozenset[Hypothesis]]:
        """The hypotheses of each step that is, or rests on, a false relation between numbers."""
        if all(is_absurd(theorem.conclusion) for theorem in self.theorems.values()):
            return set()
        refuted: set[Step] = set()
        for step in in_order(self.proved):
            enough = all if isinstance(step, Cases) else any  # one empty case is normal
            conclusion = self.proved[step].conclusion
            if enough(p in refuted for p in premises(step)) or is_absurd(conclusion):
                refuted.add(step)
        return {self.proved[step].hypotheses for step in refuted}

    def _proving(
        self, claim: Hypothesis, given: Collection[Hypothesis], degree: int | None
    ) -> tuple[str, Theorem]:
        """The first theorem that meets the request. Several may have the same conclusion."""
        theorems, failure = self.theorems, None
        for name, theorem in theorems.items():
            try:
                if not_among([claim], self._stated(theorem, [theorem.conclusion], [claim])):
                    continue
                require_among(self._stated(theorem, theorem.hypotheses, given), given)
                if degree is not None:
                    require_putinar(theorem, degree)
            except InvalidCertificate as error:
                failure = error
            else:
                return name, theorem
        proved = brief("; ".join(brief(t.conclusion) for t in theorems.values()), 300)
        raise failure or InvalidCertificate(f"it proves {proved}, not {brief(claim)}")

    def _stated(
        self, theorem: Theorem, own: Collection[Hypothesis], asked: Iterable[Hypothesis]
    ) -> Collection[Hypothesis]:
        """Some of a theorem's relations, written out if they are about its constants."""
        if not (theorem.constants and any(map(is_indexed, own))):
            return own
        from sosproof.core.verification.constants import written_out  # which imports NumPy

        require(not any(map(is_indexed, asked)), ONLY_FOR_ITS_DATA)
        with self.budget:
            return written_out(own, theorem.constants.values())


def examine(
    certificate: Certificate, data: object = None, known: Iterable[Theorem] = ()
) -> Checked:
    """Check a certificate: its subject, and its steps except those of `known` theorems."""
    content, budget = certificate.content, certificate.budget()
    with budget:
        proved = certificate.derived(known)
    require(bool(content), "it holds no theorem")
    stated = {n: proved[s] for n, s in content.items()} if isinstance(content, Mapping) else content
    subject: dict[str, object] = {}
    if certificate.subject is not None:
        # Data are the caller's own, and may be far larger than the certificate.
        with budget if data is None else nullcontext():
            subject = subjects.checked(certificate.subject, stated, data)
    elif data is not None:
        raise InvalidCertificate("it is not about any data")
    if not isinstance(stated, Mapping):
        return Checked({stated.kind: stated}, subject, proved, certificate, budget)
    implied = cast(Mapping[str, Theorem], subject.pop(subjects.IMPLIED, {}))
    found, implied = ({name: t._about(subject) for name, t in x.items()} for x in (stated, implied))
    return Checked(found, subject, proved, certificate, budget, implied)


def _require_satisfies(evidence: Evidence, given: Collection[Hypothesis], degree: int) -> None:
    """Require a pseudoexpectation that rules out a Putinar refutation of this degree."""
    if not isinstance(evidence, ExactPseudoexpectation):
        raise _no_proof(evidence)
    require(evidence.degree >= degree, f"its degree is {evidence.degree}, which is below {degree}")
    if missing := not_among(given, evidence.hypotheses):
        raise InvalidCertificate(f"{min(map(brief, missing))} is not among its hypotheses")


def claim_of(item: Theorem | Evidence) -> Hypothesis:
    return item.conclusion if isinstance(item, Theorem | DualBound) else item.claim


def _no_proof(evidence: Evidence) -> InvalidCertificate:
    what = "for" if isinstance(evidence, DualBound) else "against"
    return InvalidCertificate(
        f"it holds a {evidence.kind} {what} {brief(claim_of(evidence))}, not a proof"
    )


def is_absurd(relation: Hypothesis) -> bool:
    """Whether it is a false relation between numbers, such as 0 >= 1."""
    return not relation.degree and not relation.holds_at({})
