"""Proofs built from proofs: composition, derivations, proofs by hand and standard lemmas."""

from sosproof.lemmas import binding as binding
from sosproof.lemmas.by_hand import by_hand, gram, identity
from sosproof.lemmas.composition import (
    add,
    assume,
    divide,
    instantiate,
    multiply,
    quadratic_form,
    square,
    weaken,
)
from sosproof.lemmas.library import (
    am_gm,
    boolean_bounds,
    boolean_product,
    cancellation,
    cauchy_schwarz,
    gaussian_moment,
    holder,
    nonnegative,
    power_triangle,
    triangle,
)
from sosproof.lemmas.proof import Chain, Proof
from sosproof.lemmas.spectral import SpectralBounds, spectral_bounds
from sosproof.lemmas.steps import WrongStep, certificate
from sosproof.lemmas.structure import flatten, graph
from sosproof.lemmas.symbols import Parameter, parameter, sqrt
from sosproof.lemmas.unrolling import at

__all__ = [
    "Chain", "Parameter", "Proof", "SpectralBounds", "WrongStep", "add", "am_gm", "assume", "at",
    "boolean_bounds", "boolean_product", "by_hand", "cancellation", "cauchy_schwarz",
    "certificate", "divide", "flatten", "gaussian_moment", "gram", "graph", "holder", "identity",
    "instantiate", "multiply", "nonnegative", "parameter", "power_triangle", "quadratic_form",
    "spectral_bounds", "sqrt", "square", "triangle", "weaken",
]  # fmt: skip
