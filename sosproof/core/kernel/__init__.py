"""The trusted part: certificate data, the checker and the file format. Exact arithmetic only."""

from sosproof.core.kernel.certificate import Certificate, Evidence, load
from sosproof.core.kernel.counterexample import Counterexample
from sosproof.core.kernel.duals import DualBound
from sosproof.core.kernel.moments import ExactPseudoexpectation
from sosproof.core.kernel.rules import Theorem, derive
from sosproof.core.kernel.squares import Gram, Squares, SumOfSquares
from sosproof.core.kernel.steps import (
    Assume,
    Cases,
    Computed,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    Step,
    Summed,
    Term,
    in_order,
)

__all__ = [
    "Assume",
    "Cases",
    "Certificate",
    "Computed",
    "Counterexample",
    "DualBound",
    "Evidence",
    "ExactPseudoexpectation",
    "Gram",
    "Identity",
    "Instance",
    "MatrixTerm",
    "Multiple",
    "Product",
    "Squares",
    "Step",
    "SumOfSquares",
    "Summed",
    "Term",
    "Theorem",
    "derive",
    "in_order",
    "load",
]
