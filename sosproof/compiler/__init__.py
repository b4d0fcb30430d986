"""From relations and a degree to a semidefinite program, and its solutions back."""

from sosproof.compiler.build import build
from sosproof.compiler.layout import Layout, Size
from sosproof.compiler.program import Block, Premise, Program
from sosproof.compiler.scaling import Frame

__all__ = ["Block", "Frame", "Layout", "Premise", "Program", "Size", "build"]
