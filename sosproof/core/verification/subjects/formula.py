"""That a statement with quotients, roots and the like holds or fails, by lowering it again."""

from collections.abc import Mapping, Sequence

from sosproof.core.algebra import CONTRADICTION, printing, variable
from sosproof.core.kernel import Counterexample, Evidence, Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_proves
from sosproof.core.syntax import Reader, polynomial
from sosproof.core.syntax.lowering import Statement, lowered
from sosproof.core.verification.fields import Subject, require_fields
from sosproof.errors import InputError, InvalidCertificate, TooLarge


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    statement = statement_in(subject, data)
    claims = list(map(lowered, statement.claims))
    if len(theorems) > len(claims):  # the last one says that the statement is vacuous
        claims.append(CONTRADICTION)
    require(len(theorems) == len(claims), "its theorems are not those of its claims")
    for theorem, claim in zip(theorems.values(), claims, strict=True):
        require_proves(theorem, claim, statement.allowed(theorem.hypotheses))
    return _fields(statement, "claim", statement.claims)


def check_evidence(subject: Subject, evidence: Evidence, data: object) -> dict[str, object]:
    statement = statement_in(subject, data)
    point = evidence.place if isinstance(evidence, Counterexample) else None
    if point is None or (failing := statement.failing(point)) is None:
        raise InvalidCertificate("it holds no point where its claim is defined and false")
    where = point.text(statement.variables) or "any point"
    return _fields(statement, "false", [failing]) | {"at": where}


def statement_in(subject: Subject, data: object = None) -> Statement:
    require_fields({"integers": "", **subject}, "claim given defined integers")
    require(data is None, "it is not about any data")
    try:
        reader = Reader(map(variable, polynomial(subject.get("integers", "0")).variables))
        defined = [reader.expression(subject["defined"] or "0")]
        reader.problem(subject["claim"], subject["given"] or None, defined)
    except TooLarge:
        raise
    except InputError as error:
        raise InvalidCertificate(f"in its subject: {error}") from None
    if reader.statement is None:
        raise InvalidCertificate("its subject holds polynomials alone")
    for symbol in reader.statement.symbols:  # it would look free, and yet be bound
        quoted = f"`{symbol}`"
        require(
            not any(quoted in text for text in subject.values()), f"{quoted} is also a variable"
        )
    return reader.statement


def _fields(statement: Statement, role: str, claims: Sequence[object]) -> dict[str, object]:
    whole = list(map(printing.name, statement.integers))
    parts = {"whole": whole, "given": statement.given, "where": statement.conditions, role: claims}
    return {name: ", ".join(map(str, items)) for name, items in parts.items() if items}
