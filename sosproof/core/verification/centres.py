"""The checks that spectral and combinatorial centres share."""

from typing import Any

from sosproof.core.kernel.squares import require
from sosproof.core.verification.fields import Subject, numbers, same_table


def centred_table(subject: Subject, data: object) -> tuple[Any, Any]:
    """The exact rows, read as an estimator reads them, and the subject's centre."""
    import numpy as np

    from sosproof.core.statements.centres import few_enough

    rows, centre = same_table(subject, few_enough(data)), numbers(subject["centre"])
    require(len(centre) == rows.shape[1], "its centre does not fit the data")
    return rows, np.array(centre, dtype=object)
