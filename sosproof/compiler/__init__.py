"""From relations and a degree to a semidefinite program, and its solutions back."""

from sosproof.compiler.build import build, build_bordered
from sosproof.compiler.cliques import chordal_cliques
from sosproof.compiler.layout import Layout, Size
from sosproof.compiler.program import Block, Premise, Program
from sosproof.compiler.scaling import Frame

__all__ = [
    "Block",
    "Frame",
    "Layout",
    "Premise",
    "Program",
    "Size",
    "build",
    "build_bordered",
    "chordal_cliques",
]
