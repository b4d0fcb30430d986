"""That a polynomial is an Iη for a law: the three conditions, rebuilt from I, η, c and the law."""

from collections.abc import Mapping
from dataclasses import replace

from flint import fmpq_poly

from sosproof.core.algebra import fraction
from sosproof.core.algebra.terms import require_room
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_statements
from sosproof.core.statements.indicator import Setting
from sosproof.core.statements.laws import Law
from sosproof.core.verification.fields import Subject, number, numbers, require_fields
from sosproof.errors import InputError, InvalidCertificate, TooLarge


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require(data is None, "it is about a law, and not about any data")
    is_mapped = "covariance" in subject
    of_the_map = "covariance low high" if is_mapped else ""
    require_fields(subject, f"law eta rho c coefficients {of_the_map}")
    eta, rho = (number(subject, name, positive=True) for name in ("eta", "rho"))
    f, c = fmpq_poly(numbers(subject["coefficients"])), number(subject, "c")
    require_room(0, len(f))
    try:
        law = Law.of(subject["law"] if subject["law"][:1].isalpha() else numbers(subject["law"]))
        law.require(f.degree())
    except TooLarge:
        raise
    except InputError as error:
        raise InvalidCertificate(f"in its subject: {error}") from None
    setting = Setting(eta, law, rho)
    fields: dict[str, object] = {"law": str(law)}
    if is_mapped:
        rows = tuple(tuple(numbers(row)) for row in subject["covariance"].split(";"))
        require(rows == tuple(zip(*rows, strict=False)), "its covariance is not symmetric")
        low, high = (number(subject, name, positive=True) for name in ("low", "high"))
        setting = replace(setting, covariance=rows, low=low, high=high)
        fields["covariance"] = tuple(tuple(map(fraction, row)) for row in rows)
    require_statements(theorems, setting.statements(f, c) | setting.spectrum())
    exact = {"eta": eta, "rho": rho, "c": c}
    return fields | {name: fraction(x) for name, x in exact.items()} | {"degree": f.degree()}
