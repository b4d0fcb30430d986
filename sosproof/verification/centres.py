"""What the subjects of both kinds of centre check alike."""

from collections.abc import Iterable, Mapping
from typing import Any

from sosproof.algebra import Relation
from sosproof.kernel import Theorem
from sosproof.kernel.squares import require
from sosproof.verification.fields import Subject, numbers, same_table


def centred_table(subject: Subject, data: object) -> tuple[Any, Any]:
    """The exact rows, read as an estimator reads them, and the subject's centre."""
    import numpy as np

    from sosproof.estimators.means.centres.statements import certifiable

    rows, centre = same_table(subject, certifiable(data)), numbers(subject["centre"])
    require(len(centre) == rows.shape[1], "its centre does not fit the data")
    return rows, np.array(centre, dtype=object)


def require_statement(
    theorems: Mapping[str, Theorem], hypotheses: Iterable[Relation], claim: Relation
) -> None:
    require(theorems.keys() == {"centre"}, "its one theorem must be named centre")
    theorem = theorems["centre"]
    require(theorem.conclusion == claim, "its theorem is not what its subject says")
    require(theorem.hypotheses.issubset(hypotheses), "its theorem assumes more than it may")
