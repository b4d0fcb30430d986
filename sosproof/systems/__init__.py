"""Systems of named constraints, and their relaxations."""

from sosproof.systems.objectives import frobenius
from sosproof.systems.relaxation import Relaxation
from sosproof.systems.system import Constraint, System

__all__ = ["Constraint", "Relaxation", "System", "frobenius"]
