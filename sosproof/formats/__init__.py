"""Files of other systems. The table reader, which needs NumPy, is in `tables`."""

from sosproof.formats.coq import to_coq
from sosproof.formats.exporting import export, to_smtlib
from sosproof.formats.lean import to_lean

__all__ = ["export", "to_coq", "to_lean", "to_smtlib"]
