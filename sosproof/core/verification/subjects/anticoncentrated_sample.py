"""That a data matrix satisfies Definition 8.2. The proof holds it, or else is written out."""

from collections.abc import Mapping

from sosproof.core.algebra import fraction
from sosproof.core.algebra.sums.constants import Table
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import (
    require_putinar,
    require_statements,
    require_statements_about,
)
from sosproof.core.verification.fields import NO_DATA, Subject, number, require_fields, same_table


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require_fields(subject, "eta tau data")
    if data is None:
        return dict(NO_DATA)
    from sosproof.core.statements.sample import definition
    from sosproof.core.verification.constants import table_of, written_out

    X = same_table(subject, data)
    eta, tau = number(subject, "eta", positive=True), number(subject, "tau")
    given, claim = definition(eta, tau)
    if any(theorem.constants for theorem in theorems.values()):
        is_same = table_of(theorems, "X", "N", "d").tolist() == X.tolist()
        require(is_same, "its proof is not about its subject's data")
        require_statements_about(theorems, {"claim": (given, claim)}, {"X"})
        require_putinar(theorems["claim"])
    else:
        rows = Table("X", ("N", "d"), X.shape, tuple(X.flat))
        *hypotheses, conclusion = written_out([*given, claim], [rows])
        require_statements(theorems, {"claim": (hypotheses, conclusion)})
    sizes = dict(zip(("samples", "dimension"), X.shape, strict=True))
    return {"eta": fraction(eta), "tau": fraction(tau), **sizes, "data": subject["data"]}
