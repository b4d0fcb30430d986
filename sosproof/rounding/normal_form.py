"""The equations' elimination again, exactly."""

from flint import fmpq, fmpq_mat

from sosproof.algebra import Monomial
from sosproof.compiler import Program


def functionals(program: Program, values: fmpq_mat) -> dict[Monomial, list[fmpq]]:
    """Linear functionals that vanish on the equations' multiples, by their values on monomials.

    Each column of `values` gives one functional on the standard monomials. Monomials that the
    program has dropped get zero. Raises `ZeroDivisionError` if floating point misjudged a rank.
    """
    count = len(program.pivots)
    places = [{m: k for k, m in enumerate(ms)} for ms in (program.pivots, program.standard)]
    parts = [fmpq_mat(count, len(place)) for place in places]
    for k, multiple in enumerate(program.expanded_multiples()):
        for m, c in program.reduce(multiple).terms.items():
            for place, part in zip(places, parts, strict=True):
                if m in place:
                    part[k, place[m]] = c
    solved = parts[0].solve(-parts[1] * values).tolist() if count else []
    return dict(zip(program.standard + program.pivots, values.tolist() + solved, strict=True))
