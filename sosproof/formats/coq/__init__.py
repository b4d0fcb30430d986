"""Certificates as Coq theorems about the real numbers, proved with no search."""

from sosproof.formats.coq.writing import to_coq

__all__ = ["to_coq"]
