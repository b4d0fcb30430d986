"""One neutral kind of semidefinite program, and an adapter for each solver and format."""

from sosproof.sdp.problem import SDP, Floats, Integers, Solution, Status, pack, triangle, unpack
from sosproof.sdp.solvers import SOLVERS, solve

__all__ = [
    "SDP",
    "SOLVERS",
    "Floats",
    "Integers",
    "Solution",
    "Status",
    "pack",
    "solve",
    "triangle",
    "unpack",
]
