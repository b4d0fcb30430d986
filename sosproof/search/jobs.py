"""Where each search starts. Only the worker imports them, and with them NumPy and the solvers."""

from typing import TYPE_CHECKING

from sosproof.worker import Named

__all__ = [
    "find",
    "minimize",
    "minimize_whole",
    "prove",
    "prove_for_fixed",
    "prove_formula",
    "prove_indexed",
]

if TYPE_CHECKING:
    from sosproof.search.branching.whole import minimize as minimize_whole
    from sosproof.search.formulas.search import prove as prove_formula
    from sosproof.search.indexed.search import prove as prove_indexed
    from sosproof.search.minimizing import minimize
    from sosproof.search.parametric import prove as prove_for_fixed
    from sosproof.search.proving import prove
    from sosproof.search.unknowns.search import find
else:
    minimize = Named("sosproof.search.minimizing:minimize")
    minimize_whole = Named("sosproof.search.branching.whole:minimize")
    prove = Named("sosproof.search.proving:prove")
    find = Named("sosproof.search.unknowns.search:find")
    prove_formula = Named("sosproof.search.formulas.search:prove")
    prove_indexed = Named("sosproof.search.indexed.search:prove")
    prove_for_fixed = Named("sosproof.search.parametric:prove")
