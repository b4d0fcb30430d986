"""Checks a certificate, and that it says what the caller expects."""

import os
from collections.abc import Mapping

from sosproof.algebra import Hypothesis, Relation
from sosproof.algebra.printing import brief
from sosproof.errors import InputError, InvalidCertificate
from sosproof.files import PathLike
from sosproof.kernel import Certificate, Evidence, Theorem
from sosproof.syntax import Reader
from sosproof.verification import subjects
from sosproof.verification.library import load


def verify(
    certificate: Certificate | PathLike,
    claim: object = None,
    given: object = None,
    data: object = None,
) -> Theorem | Evidence:
    """Run the kernel, and return the first theorem, or the one that concludes `claim`.

    With `claim` or `given`, the theorem's hypotheses must be among those given. Relations match
    up to scaling. A counterexample or a pseudoexpectation is checked and returned, with its
    `kind`, but is never accepted for a claim. The theorem's `subject` is what was
    checked of the certificate's subject, against `data` if it is about a data set.
    """
    return next(iter(verify_all(certificate, claim, given, data).values()))


def verify_all(
    certificate: Certificate | PathLike,
    claim: object = None,
    given: object = None,
    data: object = None,
) -> Mapping[str, Theorem | Evidence]:
    """As `verify`, but return by name every theorem that was asked about."""
    return examine(certificate, claim, given, data)[0]


def examine(
    certificate: Certificate | PathLike, claim: object, given: object, data: object
) -> tuple[Mapping[str, Theorem | Evidence], dict[str, object]]:
    """As `verify_all`, and what was checked of the subject, which evidence may have too."""
    if isinstance(certificate, str | os.PathLike):
        certificate = load(certificate)
    if not isinstance(certificate, Certificate):
        raise InputError(f"expected a certificate or its path, not {type(certificate).__name__}")
    reader = Reader()
    if claim is None:
        allowed = reader.hypotheses(given)
    else:
        claims, allowed = reader.problem(claim, given)
    theorems = certificate.check()
    evidence = None if isinstance(certificate.content, Mapping) else certificate.content
    subject: dict[str, object] = {}
    if certificate.subject is not None:
        subject = subjects.checked(certificate.subject, evidence or theorems, data)
        theorems = {name: theorem._about(subject) for name, theorem in theorems.items()}
    elif data is not None:
        raise InvalidCertificate("it is not about any data")
    if evidence is not None:
        if claim is not None or given is not None:
            raise InvalidCertificate(
                f"it holds a {evidence.kind} against {brief(evidence.claim)}, not a proof"
            )
        return {evidence.kind: evidence}, subject
    if not theorems:
        raise InvalidCertificate("it holds no theorem")
    if claim is None and given is None:
        return theorems, subject
    normal = {hypothesis.normalized() for hypothesis in allowed}
    if claim is None:
        choices = [{name: theorem} for name, theorem in theorems.items()]
    else:
        choices = [_concluding(part, theorems) for part in claims]
    return dict(_resting_on(normal, choice) for choice in choices), subject


def _concluding(claim: Relation, theorems: dict[str, Theorem]) -> dict[str, Theorem]:
    wanted = claim.normalized()
    found = {name: t for name, t in theorems.items() if t.conclusion.normalized() == wanted}
    if not found:
        proved = brief("; ".join(brief(t.conclusion) for t in theorems.values()), 300)
        raise InvalidCertificate(f"it proves {proved}, not {brief(claim)}")
    return found


def _resting_on(allowed: set[Hypothesis], theorems: dict[str, Theorem]) -> tuple[str, Theorem]:
    for name, theorem in theorems.items():
        extra = [h for h in theorem.hypotheses if h.normalized() not in allowed]
        if not extra:
            return name, theorem
    raise InvalidCertificate(f"it assumes {min(map(brief, extra))}, which is not among those given")
