"""Decides SMT-LIB scripts: a search over the cases, with `refute` for each."""

from sosproof.formats.smt.deciding import refute_smtlib

__all__ = ["refute_smtlib"]
