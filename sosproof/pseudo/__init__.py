"""Pseudoexpectations: what algorithms take from a solved relaxation."""

from sosproof.pseudo.expectation import Pseudoexpectation

__all__ = ["Pseudoexpectation"]
