"""A certificate as a proof term, for any proof assistant.

Here it is decided which lemmas a file has, and which rules prove them. A proof assistant supplies a
`Notation`, which spells them, and a prelude that proves rules of those names.
"""

from sosproof.formats.replay.notation import Notation
from sosproof.formats.replay.writing import write

__all__ = ["Notation", "write"]
