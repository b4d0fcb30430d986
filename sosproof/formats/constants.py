"""Other systems know no sums over rows, so a proof with constants is unrolled for them."""

from dataclasses import replace

from sosproof.core.kernel import Certificate
from sosproof.core.verification.checking import Checked, examine


def examined_without_constants(certificate: Certificate, data: object) -> Checked:
    """As `examine`. The subject is checked first, against the theorems as they are in the file."""
    checked = examine(certificate, data)
    if not any(theorem.constants for theorem in checked.theorems.values()):
        return checked
    from sosproof import lemmas

    unrolled = lemmas.certificate(**{name: t.at() for name, t in checked.theorems.items()})
    return replace(examine(unrolled), subject=checked.subject)
