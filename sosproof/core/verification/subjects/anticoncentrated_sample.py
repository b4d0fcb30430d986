"""That a data matrix satisfies Definition 8.2, with the statement rebuilt from the data."""

from collections.abc import Mapping

from sosproof.core.algebra import fraction
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.statements import require_statements
from sosproof.core.verification.fields import NO_DATA, Subject, number, require_fields, same_table


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require_fields(subject, "eta tau data")
    if data is None:
        return dict(NO_DATA)
    from sosproof.core.statements.forms import definition

    X = same_table(subject, data)
    eta, tau = number(subject, "eta", positive=True), number(subject, "tau")
    require_statements(theorems, {"claim": definition(X, eta, tau)})
    sizes = dict(zip(("samples", "dimension"), X.shape, strict=True))
    return {"eta": fraction(eta), "tau": fraction(tau), **sizes, "data": subject["data"]}
