"""Sum-of-squares proofs that anyone can check."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from sosproof._lazy import lazy_names
from sosproof.core.algebra import MatrixInequality, Polynomial, Relation, total, variables
from sosproof.core.kernel import Certificate, Theorem
from sosproof.core.kernel.operators import Composable
from sosproof.core.syntax import polynomial, psd, relation, to_sympy
from sosproof.core.verification import verify, verify_all
from sosproof.core.verification.library import bundled, load
from sosproof.errors import (
    Error,
    Infeasible,
    InputError,
    InvalidCertificate,
    MalformedCertificate,
    OutOfTime,
    SolverError,
    TooLarge,
)
from sosproof.functions import cos, greatest, least, sin, sqrt
from sosproof.indexing import delta, eye, index, indexed, mean, norm, size
from sosproof.indexing import sum as sum
from sosproof.search import (
    Cause,
    LeastDegree,
    Optimum,
    Result,
    Status,
    least_degree,
    maximize,
    minimize,
    prove,
    refute,
)

if TYPE_CHECKING:
    from sosproof import anticoncentration, combinatorial, constraints, estimators, lemmas, plots
    from sosproof.core.algebra.array import Array, matrix, vector
    from sosproof.display.explorer import to_html
    from sosproof.display.latex import to_latex
    from sosproof.formats import export, to_coq, to_lean, to_smtlib
    from sosproof.moments.expectation import Pseudoexpectation
    from sosproof.search.batch import Batch
    from sosproof.search.smt import refute_smtlib
    from sosproof.search.unknowns import Solution, claim, derivative, find, template
    from sosproof.systems import Relaxation, System, frobenius

__version__ = "0.1.0"

__all__ = [
    "Array", "Batch", "Cause", "Certificate", "Error", "Infeasible", "InputError",
    "InvalidCertificate", "LeastDegree", "MalformedCertificate", "MatrixInequality", "Optimum",
    "OutOfTime", "Polynomial", "Pseudoexpectation", "Relation", "Relaxation", "Result", "Solution",
    "SolverError", "Status", "System", "Theorem", "TooLarge", "anticoncentration", "bundled",
    "claim", "combinatorial", "constraints", "cos", "delta", "derivative", "estimators", "export",
    "eye", "find", "frobenius", "greatest", "index", "indexed", "least", "least_degree", "lemmas",
    "load", "matrix", "maximize", "mean", "minimize", "norm", "plots", "polynomial", "prove", "psd",
    "refute", "refute_smtlib", "relation", "sin", "size", "sqrt", "template", "to_coq", "to_html",
    "to_latex", "to_lean", "to_smtlib", "to_sympy", "total", "variables", "vector", "verify",
    "verify_all",
]  # fmt: skip
ALSO_PUBLIC = ["sum"]  # `from sosproof import *` must not hide Python's own

Composable.functions = partial(import_module, "sosproof.lemmas")

# Checking a proof needs none of these, nor NumPy, so they load on first use.
_LAZY = {
    "core.algebra.array": ("Array", "matrix", "vector"),
    "display.explorer": ("to_html",),
    "display.latex": ("to_latex",),
    "formats": ("export", "to_coq", "to_lean", "to_smtlib"),
    "search.smt": ("refute_smtlib",),
    "search.unknowns": ("Solution", "claim", "derivative", "find", "template"),
    "search.batch": ("Batch",),
    "moments.expectation": ("Pseudoexpectation",),
    "systems": ("Relaxation", "System", "frobenius"),
}
__getattr__, __dir__ = lazy_names(__name__, _LAZY)
