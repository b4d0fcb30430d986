"""Certificates as Lean 4 theorems about any linearly ordered field, which need no Mathlib."""

from sosproof.core.kernel import Certificate
from sosproof.core.verification.checking import DataLike
from sosproof.formats.lean.notation import Lean
from sosproof.formats.replay import write


def to_lean(certificate: Certificate, data: DataLike | None = None) -> str:
    """Check the certificate, and write it as a Lean 4 file that opens with its statement.

    Parameters
    ----------
    certificate : Certificate
        It must be a proof.
    data : table, or path of a script, optional
        What the certificate's subject is about, as in `verify`.
    """
    return write(certificate, data, Lean())
