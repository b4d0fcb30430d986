"""In and out of text and SymPy."""

from sosproof.syntax.inputs import Reader, polynomial, psd, relation, to_sympy

__all__ = ["Reader", "polynomial", "psd", "relation", "to_sympy"]
