"""One neutral kind of semidefinite program, and an adapter for each solver and format."""

from sosproof.sdp.blocks import BlockMap, Packing, pack, places, triangle
from sosproof.sdp.problem import SDP, Solution, Status
from sosproof.sdp.solvers import SOLVERS, solve

__all__ = [
    "SDP", "SOLVERS", "BlockMap", "Floats", "Integers", "Packing", "Solution", "Status", "pack",
    "places", "solve", "triangle",
]  # fmt: skip
