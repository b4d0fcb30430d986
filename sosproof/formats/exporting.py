"""Certificates and problems, written for other systems."""

from collections.abc import Mapping
from pathlib import Path

from sosproof.algebra import CONTRADICTION, Polynomial, Relation, Sign, variables_of
from sosproof.algebra.printing import brief
from sosproof.algebra.terms import checked_degree
from sosproof.errors import InputError
from sosproof.files import PathLike, write_text
from sosproof.formats.coq import to_coq
from sosproof.formats.smt.writing import Sequent, write_script
from sosproof.kernel import Certificate
from sosproof.syntax import Reader

EXTENSIONS = {".v": "coq", ".smt2": "smtlib", ".smt": "smtlib", ".dat-s": "sdpa"}
FORMATS = ("coq", "smtlib", "sdpa")
STATUSES = {"proof": "unsat", "counterexample": "sat"}


def export(
    source: object,
    path: PathLike,
    given: object = (),
    *,
    format: str | None = None,
    degree: int | None = None,
) -> None:
    """Write a certificate, or a claim with what is `given`, as `coq`, `smtlib` or `sdpa`.

    The format is by default that of the extension: .v, .smt2 or .dat-s. For SDPA the source may
    be a `Polynomial` to minimise, and `degree` is that of the relaxation.
    """
    format = format or format_of(path)
    if format == "sdpa":
        _write_sdpa(source, path, given, degree)
    else:
        write_text(path, to_text(source, given, format, degree))


def format_of(path: PathLike) -> str | None:
    return EXTENSIONS.get(Path(path).suffix.lower())


def to_text(source: object, given: object, format: str | None, degree: int | None) -> str:
    if format == "sdpa":
        raise InputError("SDPA goes to a file: name one")
    if format not in FORMATS:
        raise InputError(
            "name the format (coq, smtlib or sdpa), or a file that ends in .v, .smt2 or .dat-s"
        )
    if degree is not None:
        raise InputError("only an SDPA file has a degree")
    if format == "smtlib":
        return to_smtlib(source, given)
    if not isinstance(source, Certificate):
        raise InputError("Coq replays a proof: prove the claim first, and export its certificate")
    _require_nothing(given)
    return to_coq(source)


def to_smtlib(source: object, given: object = ()) -> str:
    """A script that is unsat just when a certificate's statements hold, or a claim does."""
    kind = source.kind if isinstance(source, Certificate) else ""
    return write_script(_sequents(source, given), STATUSES.get(kind, "unknown"))


def _sequents(source: object, given: object) -> list[Sequent]:
    if isinstance(source, Polynomial):
        raise InputError("SMT-LIB has no objective: state a bound as the claim")
    if not isinstance(source, Certificate):
        claims, hypotheses = Reader().problem(source, given)
        return [(hypotheses, claim) for claim in claims]
    _require_nothing(given)
    theorems = source.check()
    if not isinstance(content := source.content, Mapping):
        return [(content.hypotheses, content.claim)]
    if not theorems:
        raise InputError("the certificate holds no theorem")
    return [(sorted(t.hypotheses, key=str), t.conclusion) for t in theorems.values()]


def _require_nothing(given: object) -> None:
    if Reader().hypotheses(given):
        raise InputError("a certificate brings its own hypotheses, so nothing else can be given")


def _write_sdpa(source: object, path: PathLike, given: object, degree: int | None) -> None:
    from sosproof.compiler import Layout
    from sosproof.systems import Relaxation

    least = 2
    if isinstance(source, Certificate):
        proofs = source.check().values()
        least = max(getattr(found, "degree", least) for found in proofs or [source.content])
    if isinstance(source, Polynomial):
        objective, hypotheses = source, Reader().hypotheses(given)
    else:
        sequents = _sequents(source, given)
        # The refutation that goes with a vacuous proof is a warning, and no second objective.
        (relations, claim), *more = [s for s in sequents if s[1] != CONTRADICTION] or sequents
        if more or not isinstance(claim, Relation) or claim.sign is Sign.ZERO:
            raise InputError("an SDPA file holds one inequality, and so one objective")
        objective, hypotheses = claim.polynomial, list(relations)
    if degree is None:
        top = max(least, *(thing.degree for thing in (objective, *hypotheses)))
        degree = top + top % 2
    degree = checked_degree(degree)
    for thing in (objective, *hypotheses):
        if thing.degree > degree:
            raise InputError(f"{brief(thing)} has degree {thing.degree}, which is above {degree}")
    layout = Layout.dense(degree, variables_of([objective, *hypotheses]), hypotheses)
    Relaxation(tuple(hypotheses), layout).write_sdpa(path, minimize=objective)
