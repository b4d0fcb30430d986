"""That a data matrix has bounded moments, with the statement rebuilt from the data."""

from collections.abc import Mapping

from sosproof.core.algebra import fraction
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_statements
from sosproof.core.verification.fields import (
    NO_DATA,
    Subject,
    number,
    numbers,
    require_fields,
    same_table,
)


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require_fields(subject, "form order bound mean data")
    if data is None:
        return dict(NO_DATA)
    from sosproof.core.statements import forms

    X, form = same_table(subject, data), subject["form"]
    order, bound = number(subject, "order", positive=True), number(subject, "bound")
    mean = None if subject["mean"] == "sample" else numbers(subject["mean"])
    require(form in ("norm", "hypercontractive"), "its subject's form is unknown")
    require((order / 2).q == 1, "its subject's order is not even")
    require(mean is None or len(mean) == X.shape[1], "its subject's mean does not fit the data")
    forms.require_room(len(X), X.shape[1], int(order.p))
    statement = forms.moment_bound(forms.centred(X, mean), int(order.p), bound, form != "norm")
    require_statements(theorems, {"claim": statement})
    return {
        "form": form,
        "order": int(order.p),
        "bound": fraction(bound),
        "mean": "sample" if mean is None else tuple(map(fraction, mean)),
        **dict(zip(("samples", "dimension"), X.shape, strict=True)),
        "data": subject["data"],
    }
