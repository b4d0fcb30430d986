"""Moments as evidence that a claim has no proof of some degree. That is weak duality."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce
from typing import ClassVar, NamedTuple, Self

from flint import fmpq, fmpq_mat, fmpz_mat

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, Monomial, Polynomial, Relation, Sign, variables_of
from sosproof.core.algebra.budget import FACTOR, TERM, arithmetic, matrix_product, spend
from sosproof.core.algebra.ideals import Quotient
from sosproof.core.algebra.matrices import MAX_SIDE, is_semidefinite
from sosproof.core.algebra.parities import Parities
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import is_indexed
from sosproof.core.algebra.terms import common_height, height, plus, require_room
from sosproof.core.kernel.squares import require
from sosproof.errors import InvalidCertificate, TooLarge

Row = tuple[int, Monomial]  # a row of a hypothesis, which has only row 0 unless it is a matrix
SQUARES = Polynomial.of(1) >= 0  # whose localising matrix is the moment matrix


class MomentBlock(NamedTuple):
    """Rows of the localising matrix of a hypothesis, by its number, or of the moment matrix."""

    hypothesis: int | None
    rows: tuple[Row, ...]


@dataclass(frozen=True, eq=False)
class Congruence:
    """A lower triangular T of whole numbers such that T·M·Tᵀ is diagonally dominant.

    It shows that a block M is semidefinite, with two products and no factorisation. Its rows are
    null vectors of M, and those of a rounded inverse of Cholesky's factor.
    """

    block: MomentBlock
    factor: tuple[tuple[int, ...], ...]

    def shows_semidefinite(self, matrix: fmpq_mat, bits: int) -> bool:
        """For a matrix whose entries have so many bits, over their common denominator."""
        side = matrix.nrows()
        require(
            len(self.factor) == side
            and all(len(row) == i + 1 and row[i] for i, row in enumerate(self.factor)),
            "a factor is not triangular and invertible",
        )
        own = max(max(map(abs, row)) for row in self.factor).bit_length()
        spend(2 * matrix_product(side, side, side, bits + own))
        factor = fmpz_mat([row + (0,) * (side - len(row)) for row in self.factor])
        image = factor * matrix.numer_denom()[0] * factor.transpose()
        return all(2 * row[i] >= sum(map(abs, row)) for i, row in enumerate(image.tolist()))


@dataclass(frozen=True, eq=False)
class MomentFunctional(ABC):
    """A linear functional Ẽ, which is to satisfy the hypotheses up to `degree`.

    Moments that are not listed are zero. If they are `reduced`, only the standard monomials of the
    `quotient` are listed, and any other has the moment of its normal form.
    """

    hypotheses: tuple[Hypothesis, ...]
    claim: Relation
    degree: int
    moments: Mapping[Monomial, fmpq]
    reduced: bool = False
    factors: tuple[Congruence, ...] = ()

    @cached_property
    def variables(self) -> list[str]:
        return sorted(variables_of([self.claim, *self.hypotheses]))

    @cached_property
    def quotient(self) -> Quotient:
        return Quotient([g for g in self.hypotheses if self.reduced and g.degree <= self.degree])

    def expect(self, p: Polynomial, shift: Monomial = ()) -> fmpq:
        """Ẽ[p·shift]."""
        moment, normal = self.moments.get, self.quotient.without_squares
        values = (c * moment(normal(tuple(sorted(m + shift))), 0) for m, c in p.terms.items())
        return reduce(plus, values, fmpq())

    def divided(self, weight: fmpq) -> Self:
        return replace(self, moments={m: value / weight for m, value in self.moments.items()})

    @abstractmethod
    def check(self) -> None: ...

    def check_moments(self) -> None:
        """That Ẽ is not negative on any Putinar proof of its degree from the hypotheses."""
        self.check_equations()
        factors = {factor.block: factor for factor in self.factors}
        require(len(factors) == len(self.factors), "two factors are for one block")
        for block in self.blocks():
            matrix = self.matrix(block)
            if factor := factors.pop(block, None):
                if not factor.shows_semidefinite(matrix, self._entry_bits(block)):
                    raise InvalidCertificate(f"{self.violation(block)}, or its factor is wrong")
            elif not is_semidefinite(matrix):
                raise InvalidCertificate(self.violation(block))
        require(not factors, "a factor is for no block")

    def check_equations(self) -> None:
        """All that needs no matrix."""
        require(not any(map(is_indexed, [self.claim, *self.hypotheses])), "it holds an indexed sum")
        require(self.degree >= 0, "the degree is negative")
        require_room(0, self.degree)
        known = set(self.variables)
        require(
            all(len(m) <= self.degree and known.issuperset(m) for m in self.moments),
            "a moment is above the degree, or in another variable",
        )
        require(
            all(map(self.quotient.is_standard, self.moments)),
            "a moment is of a monomial that the equations rewrite",
        )
        for g in self.hypotheses:
            # The matrix test accepts 0 > 0, from which any claim follows.
            if (not g.degree and not g.holds_at({})) or not self._has_multiples_zero(g):
                raise InvalidCertificate(f"Ẽ violates the hypothesis {brief(g)}")

    def blocks(self) -> Iterator[MomentBlock]:
        """Of every matrix that must be semidefinite. Each entry outside them is zero."""
        for k, g in [(None, SQUARES), *enumerate(self.hypotheses)]:
            if g.sign is not Sign.ZERO and g.degree <= self.degree:
                for monomials in self._classes((self.degree - g.degree) // 2).values():
                    yield MomentBlock(
                        k, tuple((a, m) for a in range(len(g.rows)) for m in monomials)
                    )

    def matrix(self, block: MomentBlock) -> fmpq_mat:
        g, rows = self._hypothesis(block), block.rows
        if len(rows) > MAX_SIDE:
            raise TooLarge(f"an exact moment matrix is past the limit of {MAX_SIDE:,} rows")
        self._charge(8 + (len(rows) // len(g.rows)) ** 2, g)
        entry = [[cache(partial(self.expect, p)) for p in row] for row in g.rows]
        lower = [
            [entry[a][b](tuple(sorted(m + n))) for b, n in rows[: i + 1]]
            for i, (a, m) in enumerate(rows)
        ]
        return fmpq_mat(
            [row + [later[i] for later in lower[i + 1 :]] for i, row in enumerate(lower)]
        )

    def violation(self, block: MomentBlock) -> str:
        """What it means if the block is not semidefinite."""
        if block.hypothesis is None:
            return "Ẽ makes a square negative"
        return f"Ẽ violates the hypothesis {brief(self._hypothesis(block))}"

    def _hypothesis(self, block: MomentBlock) -> Hypothesis:
        return SQUARES if block.hypothesis is None else self.hypotheses[block.hypothesis]

    def _has_multiples_zero(self, g: Hypothesis) -> bool:
        e = g.rows[0][0]
        if g.sign is not Sign.ZERO or g.degree > self.degree or not self.quotient.normal_form(e):
            return True
        shifts = self._classes(self.degree - g.degree)[0]
        self._charge(len(shifts), g)
        return not any(self.expect(e, m) for m in shifts)

    def _classes(self, degree: int) -> Mapping[int, list[Monomial]]:
        """The standard monomials by parity. Ẽ[g·m·n] is zero unless m and n are of one class."""
        if degree not in self._by_degree:
            classes = self._by_degree[degree] = defaultdict(list)
            for m in self.quotient.standard_monomials(self.variables, degree):
                classes[self._parities(m)].append(m)
        return self._by_degree[degree]

    @cached_property
    def _by_degree(self) -> dict[int, dict[int, list[Monomial]]]:
        return {}

    @cached_property
    def _parities(self) -> Parities:
        """Of the sign changes that keep the moments, and each term of the hypotheses."""
        terms = (m for g in self.hypotheses for p in g.entries for m in p.terms)
        return Parities([*terms, *(m for m, value in self.moments.items() if value)])

    @cached_property
    def _height(self) -> int:
        return height(self.moments.values())

    @cached_property
    def _common_height(self) -> int:
        return common_height(self.moments.values())

    def _entry_bits(self, block: MomentBlock) -> int:
        coefficients = [c for p in self._hypothesis(block).entries for c in p.terms.values()]
        return self._common_height + common_height(coefficients) + len(coefficients).bit_length()

    def _charge(self, shifts: int, hypothesis: Hypothesis) -> None:
        """Charge for computing Ẽ of each entry times `shifts` monomials."""
        for p in hypothesis.entries:
            each = TERM + FACTOR * self.degree + arithmetic(self._height, height(p.terms.values()))
            spend(shifts * (1 + len(p.terms)) * each)


@dataclass(frozen=True, eq=False)
class ExactPseudoexpectation(MomentFunctional, NotebookDisplay):
    """Rational moments that satisfy the hypotheses up to `degree`, and violate the claim.

    So the claim has no Putinar proof of that degree. It may still be true.
    """

    kind: ClassVar[str] = "pseudoexpectation"

    def check(self) -> None:
        require(self.moments.get(()) == 1, "Ẽ[1] is not 1")
        self.check_moments()
        require(self.claim.degree <= self.degree, "the claim's degree is above that of Ẽ")
        self._charge(1, self.claim)
        value = self.expect(self.claim.polynomial)
        require(value != 0 if self.claim.sign is Sign.ZERO else value < 0, "Ẽ satisfies the claim")
