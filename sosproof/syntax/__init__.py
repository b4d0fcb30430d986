"""In and out of text and SymPy."""

from sosproof.syntax.inputs import Reader, is_list, polynomial, psd, relation, to_sympy

__all__ = ["Reader", "is_list", "polynomial", "psd", "relation", "to_sympy"]
