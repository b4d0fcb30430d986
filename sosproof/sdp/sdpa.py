"""The sparse SDPA format, and the output file of the `sdpa` program."""

import re

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats
from sosproof.errors import InputError
from sosproof.files import PathLike, read_text, write_text
from sosproof.sdp.blocks import pack, triangle
from sosproof.sdp.problem import SDP, Solution, Status

MAX_MEGABYTES = 1_000
LARGEST_COST = 1e4
PHASES = {
    "pdOPT": Status.SOLVED,
    "pINF_dFEAS": Status.INFEASIBLE,
    "dUNBD": Status.INFEASIBLE,
    "pdINF": Status.INFEASIBLE_OR_UNBOUNDED,
    "pFEAS_dINF": Status.UNBOUNDED,
    "pUNBD": Status.UNBOUNDED,
}


def divisor(sdp: SDP) -> float:
    """The power of ten that `write` divides the objective by.

    By default, `sdpa` takes any value beyond ±10⁵ for an infinite one.
    """
    size = np.abs(sdp.cost).sum() + abs(sdp.offset)
    return 10.0 ** int(np.log10(size)) if size > LARGEST_COST else 1.0


def write(sdp: SDP, path: PathLike) -> None:
    """Write a `.dat-s` file, whose optimal value is the program's over its `divisor`.

    The format has no constant in its objective, so a last variable, held at 1 by a last block
    of side 1, carries it.
    """
    pull = -1.0 if sdp.offset < 0 else 1.0
    unit = divisor(sdp)
    cost = [*(sdp.cost / unit).tolist(), float(sdp.offset) / unit or 1.0]
    held = float(sdp.offset != 0)
    sides = (*sdp.sides, 1)
    # SDPA's blocks are Σ yᵢFᵢ − F₀.
    table = sparse.block_array(
        [
            [-sdp.constant[:, None], sdp.matrix, None],
            [np.array([[pull * held]]), None, np.array([[pull]])],
        ],
        format="csc",
    )
    table.sum_duplicates()
    table.eliminate_zeros()
    entries = table.tocoo()
    places = [
        f"{block} {i + 1} {j + 1}"
        for block, side in enumerate(sides, 1)
        for i, j in zip(*triangle(side), strict=True)
    ]
    lines = [
        f"* A moment relaxation written by sosproof. Multiply its value by {unit:g}.",
        str(len(cost)),
        str(len(sides)),
        " ".join(map(str, sides)),
        " ".join(map(repr, cost)),
        *(
            f"{k} {places[row]} {value!r}"
            for k, row, value in zip(entries.col, entries.row, entries.data.tolist(), strict=True)
        ),
    ]
    write_text(path, "\n".join(lines) + "\n")


def read(path: PathLike) -> Solution:
    """Read what `sdpa` wrote for a file from `write`."""
    text = read_text(path, MAX_MEGABYTES)
    phase = re.search(r"^phase\.value\s*=\s*(\w+)", text, re.MULTILINE)
    if not phase:
        raise InputError(f"{path} is not an output file of sdpa: it has no phase.value")
    status = PHASES.get(phase[1], Status.STALLED)
    miss = re.search(r"^d\.feas\.error\s*=\s*([-+.\de]+)", text, re.MULTILINE)
    if phase[1] == "pFEAS" and miss and float(miss[1]) > 0.1:  # it gave up on its way to −∞
        status = Status.UNBOUNDED
    y = re.search(r"^xVec\s*=\s*\{([^{}]*)\}", text, re.MULTILINE)
    dual = re.search(r"^yMat\s*=\s*\{(.*?)^\}", text, re.MULTILINE | re.DOTALL)
    if not y or not dual:
        raise InputError(f"{path} is cut short, or lacks xVec and yMat; print them with '%+.16e'")
    try:
        rows = [_numbers(row) for row in re.findall(r"\{([^{}]*)\}", dual[1])]
        blocks = []
        while rows:
            side = len(rows[0])
            blocks.append(np.reshape(rows[:side], (side, side)))
            del rows[:side]
        return Solution(status, _numbers(y[1])[:-1], pack(blocks[:-1]))
    except ValueError:
        raise InputError(f"{path} holds a matrix that cannot be read") from None


def _numbers(text: str) -> Floats:
    return np.array(text.split(","), dtype=float)
