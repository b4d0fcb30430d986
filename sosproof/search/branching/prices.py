"""Reduced costs: how far a linear bound rises if a variable leaves one end of its range."""

from collections.abc import Iterator
from typing import NamedTuple

from flint import fmpq

from sosproof.core.algebra import Polynomial, variable
from sosproof.core.kernel import Identity, Product
from sosproof.exact.terms import times
from sosproof.search.branching.splits import Split
from sosproof.search.branching.tree import Branch


class Price(NamedTuple):
    """The proof's term at this `place` is `weight` times the distance of x or −x from its bound."""

    form: Polynomial
    place: int
    weight: fmpq
    rise: fmpq  # of the proof's bound, once the variable is at its next value
    split: Split  # between those two values

    def raised(self, proof: Identity, far: Branch) -> Identity:
        """The proof for the far side of the split."""
        terms, bound = list(proof.terms), far.bounds[self.form]
        terms[self.place] = times(self.weight / bound.unit, bound.step)
        return Identity(proof.conclusion.polynomial >= self.rise, tuple(terms))


def prices_in(proof: Identity, case: Branch) -> Iterator[Price]:
    """Of the discrete variables."""
    forms = {bound.step: form for form, bound in case.bounds.items() if len(form.terms) == 1}
    for place, term in enumerate(proof.terms):
        if not (
            isinstance(term, Product) and len(term.premises) == 1 and term.premises[0] in forms
        ):
            continue
        form = forms[term.premises[0]]
        bound, x = case.bounds[form], min(form.variables)
        if x in case.domains and bound.opposite in case.bounds and not bound.is_strict:
            inside = form.lead * (
                bound.level - (case.bounds[bound.opposite].level + bound.level) / 2**60
            )
            low, high = case.domains.around(x, inside)
            weight = term.sigma.expand().constant * bound.unit
            yield Price(form, place, weight, weight * (high - low), (variable(x), low))
