"""Sum-of-squares programs: claims with unknown coefficients, and a linear objective."""

from sosproof.programs.api import Solution, find
from sosproof.programs.problem import claim
from sosproof.programs.templates import derivative, template

__all__ = ["Solution", "claim", "derivative", "find", "template"]
