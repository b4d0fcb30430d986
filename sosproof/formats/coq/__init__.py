"""Certificates as Coq theorems about the real numbers, proved with no search."""

from sosproof.core.kernel import Certificate
from sosproof.core.verification.checking import DataLike
from sosproof.formats.coq.notation import Coq
from sosproof.formats.replay import write


def to_coq(certificate: Certificate, data: DataLike | None = None) -> str:
    """Check the certificate, and write it as a Coq file that opens with its statement.

    Parameters
    ----------
    certificate : Certificate
        It must be a proof.
    data : table, or path of a script, optional
        What the certificate's subject is about, as in `verify`.
    """
    return write(certificate, data, Coq())
