"""The terms that a view of a certificate uses, each explained."""

from sosproof.core.kernel import (
    Cases,
    Computed,
    DualBound,
    ExactPseudoexpectation,
    Identity,
    Instance,
)
from sosproof.core.verification.checking import Checked

IN_SHORT = "A Putinar proof shows it by sums of squares times single hypotheses"
TERMS = {
    "Putinar proof": (
        "It writes the claim's larger side less its smaller as a sum of squares, plus sums of "
        "squares times single hypotheses, plus any multiples of given equations. So that "
        "difference cannot be negative. Its degree is the highest of any of those terms."
    ),
    "Multiplier": (
        "A positive expression by which a step is multiplied before it is written as such a sum. "
        "Dividing by it keeps the sign."
    ),
    "Cases": "A step is proved once for each sign of an expression. Each case supposes its sign.",
    "Instance": (
        "An earlier step, with other expressions put for its variables, or with some of what it "
        "supposed now proved."
    ),
    "Constants": (
        "Arrays in the file: the data, and weights that a search chose. The checker works out "
        "their sums in exact arithmetic."
    ),
    "Lowering": (
        "The proof treats each quotient, root and the like as a further variable, whose definition "
        "is a hypothesis. For logic it uses step(p), which is 1 if p is positive, and otherwise 0."
    ),
    "Pseudoexpectation": (
        "It gives each polynomial p up to its degree a value Ẽ[p], as an average over solutions "
        "would. It is never negative on a square, or on a square times a hypothesis."
    ),
}


def terms(checked: Checked) -> dict[str, str]:
    """Those that this certificate needs."""
    steps, evidence = checked.proved, checked.evidence
    has_moments = isinstance(evidence, ExactPseudoexpectation | DualBound)
    is_needed = {
        "Putinar proof": bool(steps) or has_moments,
        "Multiplier": any(isinstance(step, Identity) and step.multiplier for step in steps),
        "Cases": any(isinstance(step, Cases) for step in steps),
        "Instance": any(isinstance(step, Instance) for step in steps),
        "Constants": any(isinstance(step, Computed) for step in steps),
        "Lowering": checked.is_lowered and bool(steps),
        "Pseudoexpectation": has_moments,
    }
    return {term: text for term, text in TERMS.items() if is_needed[term]}
