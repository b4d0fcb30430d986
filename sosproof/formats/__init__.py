"""Files of other systems. The table reader, which needs NumPy, is in `tables`."""

from sosproof.formats.coq import to_coq
from sosproof.formats.exporting import export, to_smtlib
from sosproof.formats.smt import refute_smtlib

__all__ = ["export", "refute_smtlib", "to_coq", "to_smtlib"]
