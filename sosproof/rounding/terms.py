"""From a program's exact squares and multipliers to the terms of an identity."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from flint import fmpq

from sosproof.algebra import Polynomial
from sosproof.algebra.printing import ordered
from sosproof.compiler import Premise, Program
from sosproof.kernel import Gram, MatrixTerm, Multiple, Product, Squares, Step, SumOfSquares, Term
from sosproof.kernel.squares import explicit


def in_user_variables(
    program: Program,
    steps: Sequence[Step],
    unit: fmpq,
    sigmas: Sequence[SumOfSquares],
    multipliers: Mapping[Premise, Polynomial],
) -> tuple[Term, ...]:
    """Undo the frame, and multiply by `unit`. `steps` has one for each of the relations."""
    outward = program.frame.outward
    terms: list[Term] = []
    for block, sigma in zip(program.blocks, sigmas, strict=True):
        scale = unit / (block.premise.unit if block.premise else 1)
        premises = (steps[block.premise.index],) if block.premise else ()
        if isinstance(sigma, Gram) and len(sigma.basis) > 1 and not block.is_matrix:
            remainder = tuple((i, j, value * scale) for i, j, value in sigma.remainder)
            basis = tuple(map(outward, sigma.basis))
            gram = Gram(basis, sigma.scale * scale, sigma.factor, remainder)
            terms.append(Product(gram, premises))
            continue
        squares = [_tidy(weight * scale, outward(p)) for weight, p in explicit(sigma)]
        if squares and block.is_matrix:
            vectors = tuple((weight, block.components(p)) for weight, p in squares)
            terms.append(MatrixTerm(vectors, *premises))
        elif squares:
            terms.append(Product(Squares(tuple(squares)), premises))
    for e in sorted(multipliers, key=lambda e: e.index):
        if factor := outward(multipliers[e]) * (unit / e.unit):
            terms.append(Multiple(factor, steps[e.index]))
    return merged(terms)


def merged(terms: Iterable[Term]) -> tuple[Term, ...]:
    """One list of squares for each set of premises, with equal squares added up."""
    lists: dict[tuple[Step, ...], dict[Polynomial, fmpq]] = {}
    others: list[Term] = []
    for term in terms:
        if isinstance(term, Product) and isinstance(term.sigma, Squares):
            weights = lists.setdefault(term.premises, defaultdict(fmpq))
            for weight, p in term.sigma.squares:
                weights[p] += weight
        else:
            others.append(term)
    products = []
    for premises, weights in lists.items():
        highest_first = sorted(weights, key=lambda p: -p.degree)
        products.append(Product(Squares(tuple((weights[p], p) for p in highest_first)), premises))
    return (*products, *others)


def _tidy(weight: fmpq, p: Polynomial) -> tuple[fmpq, Polynomial]:
    """The same square, with coprime whole coefficients and a positive leading one."""
    unit = p.content * (1 if p.terms[ordered(p.terms)[0]] > 0 else -1)
    return weight * unit * unit, p / unit
