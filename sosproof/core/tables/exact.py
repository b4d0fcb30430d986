"""The exact numbers of a file, as `verify --data` reads them.

The guesses in `formats.tables` are not trusted. They only choose the lines and the columns. The
chosen cells are read here, and a note lists each line that holds a number and was left out.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosproof.core.algebra.data import written_column
from sosproof.core.algebra.printing import brief
from sosproof.core.tables.cells import NUMERAL, Row, plain


def exact_values(
    rows: Sequence[Row], left_out: Collection[int], columns: Sequence[int]
) -> tuple[NDArray[Any], list[str]]:
    """A table of floats and rationals, none of them rounded, and notes on what it lacks."""
    taken = [row.cells for row in rows if row.line not in left_out and any(row.cells)]
    values = np.empty((len(taken), len(columns)), object)
    for k, j in enumerate(columns):
        values[:, k] = written_column([plain(cells[j], decimal_comma=True) for cells in taken])
    unread = [
        str(row.line)
        for row in rows
        if row.line in left_out
        and any(NUMERAL.fullmatch(row.cells[j]) for j in columns if j < len(row.cells))
    ]
    if not unread:
        return values, []
    lines = brief(", ".join(unread), 60)
    return values, [f"lines with numbers that are not data: {len(unread)} in all ({lines})"]
