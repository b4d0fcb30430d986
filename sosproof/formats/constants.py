"""Other systems know no sums over rows, so a proof with constants is unrolled for them."""

from dataclasses import replace

from sosproof.core.algebra.budget import Budget
from sosproof.core.algebra.sums.constants import fixed_sizes
from sosproof.core.kernel import Certificate
from sosproof.core.verification.checking import Checked, examine

WORK = 200_000_000  # beyond what any input gets: a few seconds, and up to about 20 MB of output


def examined_without_constants(certificate: Certificate, data: object) -> Checked:
    """As `examine`. The subject is checked first, against the theorems as they are in the file."""
    checked = examine(certificate, data)
    constants = {x: c for t in checked.theorems.values() for x, c in t.constants.items()}
    if not constants:
        return checked
    from sosproof import lemmas

    sizes = ", ".join(f"{x} = {n:,}" for x, n in fixed_sizes(constants.values()).items())
    complaint = (
        f"an export writes out every sum over the data, and at {sizes} that is too much work. "
        "Check this certificate with verify, or export one about less data"
    )
    with Budget(complaint, [WORK]):
        theorems = {name: t.at() for name, t in checked.theorems.items()}
    return replace(examine(lemmas.certificate(**theorems)), subject=checked.subject)
