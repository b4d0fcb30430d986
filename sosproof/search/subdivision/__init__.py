"""Proofs with no solver, for few variables and any degree: cut the domain into small cells."""

from sosproof.search.subdivision.charts import Subdivision

__all__ = ["Subdivision"]
