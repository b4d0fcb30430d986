"""Certificates and problems, written for other systems."""

from pathlib import Path

from sosproof.core.algebra import CONTRADICTION, Polynomial, Relation, Sign, variables_of
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.terms import checked_degree
from sosproof.core.kernel import Certificate, DualBound
from sosproof.core.syntax import Reader, RelationLike, VariablesLike
from sosproof.core.verification.checking import Checked, DataLike
from sosproof.display.text import statements
from sosproof.errors import InputError
from sosproof.files import PathLike, write_text
from sosproof.formats.constants import examined_without_constants
from sosproof.formats.coq import to_coq
from sosproof.formats.formulas import statement_of, worked_out
from sosproof.formats.lean import to_lean
from sosproof.formats.smtlib import Sequent, write_script, write_statement

EXTENSIONS = {".v": "coq", ".lean": "lean", ".smt2": "smtlib", ".smt": "smtlib", ".dat-s": "sdpa"}
FORMATS = ("coq", "lean", "smtlib", "sdpa")
STATUSES = {"proof": "unsat", "counterexample": "sat"}

Source = Certificate | RelationLike | Polynomial


def export(
    source: Source,
    path: PathLike,
    given: RelationLike = (),
    *,
    format: str | None = None,
    degree: int | None = None,
    data: DataLike | None = None,
    integers: VariablesLike = (),
) -> None:
    """Write a certificate, or a claim with what is `given`, as `coq`, `lean`, `smtlib` or `sdpa`.

    Parameters
    ----------
    source : Certificate or relations
        For SDPA it may also be a `Polynomial` to minimise.
    path : str or path
    given : relations, optional
        The hypotheses of a claim.
    format : {"coq", "lean", "smtlib", "sdpa"}, optional
        By default, that of the extension: .v, .lean, .smt2 or .dat-s.
    degree : int, optional
        That of the relaxation in an SDPA file.
    data : table, or path of a script, optional
        What the certificate's subject is about, as in `verify`.
    integers : variables or their names, optional
        Those of a claim that take only whole values.
    """
    format = format or format_of(path)
    if format == "sdpa":
        _write_sdpa(source, path, given, degree, data, integers)
    else:
        write_text(path, to_text(source, given, format, degree, data, integers))


def format_of(path: PathLike) -> str | None:
    return EXTENSIONS.get(Path(path).suffix.lower())


def to_text(
    source: Source,
    given: RelationLike,
    format: str | None,
    degree: int | None,
    data: DataLike | None,
    integers: VariablesLike = (),
) -> str:
    if format == "sdpa":
        raise InputError("SDPA goes to a file: name one")
    if format not in FORMATS:
        raise InputError(
            "name the format (coq, lean, smtlib or sdpa), "
            "or a file that ends in .v, .lean, .smt2 or .dat-s"
        )
    if degree is not None:
        raise InputError("only an SDPA file has a degree")
    if format == "smtlib":
        return to_smtlib(source, given, data, integers=integers)
    if not isinstance(source, Certificate):
        raise InputError(
            f"{format.title()} replays a proof: prove the claim first, and export its certificate"
        )
    _require_nothing(given, integers)
    return (to_coq if format == "coq" else to_lean)(source, data)


def to_smtlib(
    source: Source,
    given: RelationLike = (),
    data: DataLike | None = None,
    *,
    integers: VariablesLike = (),
) -> str:
    """A script that is unsat just when a certificate's statements hold, or a claim does.

    Parameters
    ----------
    source : Certificate or relations
    given : relations, optional
        The hypotheses of a claim.
    data : table, or path of a script, optional
        What the certificate's subject is about, as in `verify`.
    integers : variables or their names, optional
        Those of a claim that take only whole values.
    """
    if not isinstance(source, Certificate):
        sequents = _claimed(source, given, reader := Reader(integers))
        if reader.statement:
            return write_statement(worked_out(reader.statement), "unknown")
        return write_script(sequents, "unknown")
    _require_nothing(given, integers)
    checked = examined_without_constants(source, data)
    heading = "".join(f"; {line}\n" for line in statements(checked))
    status = STATUSES.get(source.kind, "unknown")
    if statement := statement_of(source):
        return heading + write_statement(statement, status)
    return heading + write_script(_stated(checked), status)


def _claimed(source: object, given: object, reader: Reader) -> list[Sequent]:
    if isinstance(source, Polynomial):
        raise InputError("SMT-LIB has no objective: state a bound as the claim")
    claims, hypotheses = reader.problem(source, given)
    return [(hypotheses, claim) for claim in claims]


def _stated(checked: Checked) -> list[Sequent]:
    if isinstance(evidence := checked.evidence, DualBound):
        raise InputError("a dual bound is about proofs, which SMT-LIB cannot state")
    if evidence:
        return [(evidence.hypotheses, evidence.claim)]
    return [(sorted(t.hypotheses, key=str), t.conclusion) for t in checked.theorems.values()]


def _require_nothing(given: object, integers: object) -> None:
    if (reader := Reader(integers)).hypotheses(given) or reader.integers:
        raise InputError("a certificate brings its own hypotheses, so nothing else can be given")


def _write_sdpa(
    source: object,
    path: PathLike,
    given: object,
    degree: int | None,
    data: object,
    integers: object,
) -> None:
    from sosproof.search.options import Options
    from sosproof.systems import Relaxation

    if Reader(integers).integers:
        raise InputError("an SDPA file holds a relaxation over the reals, with no whole variables")
    least = 2
    if isinstance(source, Polynomial):
        objective, hypotheses = source, Reader().hypotheses(given)
    else:
        if isinstance(source, Certificate):
            _require_nothing(given, integers)
            sequents = _stated(checked := examined_without_constants(source, data))
            least = max(getattr(item, "degree", least) for item in checked.found.values())
        else:
            sequents = _claimed(source, given, Reader())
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
    Relaxation(tuple(hypotheses), tuple(variables_of(hypotheses)), Options(degree)).write_sdpa(
        path, minimize=objective
    )
