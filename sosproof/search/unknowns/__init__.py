"""Sum-of-squares programs: claims with unknown coefficients, and a linear objective."""

from sosproof.search.unknowns.api import Solution, find
from sosproof.search.unknowns.problem import claim
from sosproof.search.unknowns.templates import derivative, template

__all__ = ["Solution", "claim", "derivative", "find", "template"]
