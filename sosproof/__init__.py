"""Sum-of-squares proofs that anyone can check."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sosproof.algebra import MatrixInequality, Polynomial, Relation, total, variables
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
from sosproof.kernel import Certificate, Theorem, load
from sosproof.syntax import polynomial, psd, relation, to_sympy
from sosproof.prover import Cause, Optimum, Result, Status, maximize, minimize, prove, refute
