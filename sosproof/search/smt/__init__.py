"""Decides SMT-LIB scripts: a search over the cases, with `refute` for each."""

from sosproof.search.smt.deciding import refute_smtlib

__all__ = ["refute_smtlib"]
