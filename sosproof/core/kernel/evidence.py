"""Evidence against a claim. Neither kind is ever a proof of one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations_with_replacement
from math import comb
from typing import ClassVar

from flint import fmpq, fmpq_mat

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, Monomial, Polynomial, Relation, Sign, variables_of
from sosproof.core.algebra.budget import FACTOR, TERM, arithmetic, spend
from sosproof.core.algebra.matrices import is_semidefinite
from sosproof.core.algebra.points import Evaluation, Point, Side
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import is_indexed
from sosproof.core.algebra.sums.unrolling import Unrolling, entry_name, signature_of
from sosproof.core.algebra.terms import MAX_DEGREE, Terms, height, plus
from sosproof.core.kernel.squares import require
from sosproof.errors import InputError, InvalidCertificate, TooLarge

MAX_SIZE = 100_000
MAX_MOMENTS = 200_000
MAX_MOMENT_SIDE = 500


@dataclass(frozen=True, eq=False)
class Counterexample(NotebookDisplay):
    """A point where the hypotheses hold and the claim fails.

    `point` holds its rational coordinates, and `box` any others. An indexed claim fails at some
    `sizes`, where the entries of a symbol X are the variables X[0,0], X[0,1] and so on.
    """

    kind: ClassVar[str] = "counterexample"
    hypotheses: tuple[Hypothesis, ...]
    claim: Relation
    point: Mapping[str, fmpq]
    box: Mapping[str, Side] = field(default_factory=dict)
    sizes: Mapping[str, int] = field(default_factory=dict)

    @property
    def place(self) -> Point:
        return Point(self.point, self.box)

    def check(self) -> None:
        require(not self.box or self.place.exists(), "its box may hold no solution")
        at, instances = Evaluation(self.place), self._instances()
        for hypothesis in self.hypotheses:
            if not all(truths := set(map(at.truth, instances(hypothesis)))):
                verb = "violates" if False in truths else "may violate"
                raise InvalidCertificate(f"the point {verb} the hypothesis {brief(hypothesis)}")
        truths = set(map(at.truth, instances(self.claim)))
        require(False in truths, f"the claim {'holds' if all(truths) else 'may hold'} at the point")

    def _instances(self) -> Callable[[Hypothesis], Iterable[Hypothesis]]:
        def entry(symbol: str, at: tuple[int, ...]) -> Terms:
            if (name := entry_name(symbol, at)) in self.point:
                return {(): self.point[name]}
            require(name in self.box, f"the point gives no value for {name}")
            return {(name,): fmpq(1)}

        relations = [self.claim, *self.hypotheses]
        if not any(map(is_indexed, relations)):
            require(not self.sizes, "it must give just the sizes that occur")
            for name in variables_of(relations):
                entry(name, ())
            return lambda relation: [relation]
        try:
            wanted = {name for name, sizes in signature_of(relations).items() if sizes is None}
        except InputError as error:
            raise InvalidCertificate(str(error)) from None
        require(wanted == self.sizes.keys(), "it must give just the sizes that occur")
        require(
            all(1 <= n <= MAX_SIZE for n in self.sizes.values()),
            f"a size is not from 1 to {MAX_SIZE:,}",
        )
        return Unrolling(self.sizes, entry).instances


@dataclass(frozen=True, eq=False)
class ExactPseudoexpectation(NotebookDisplay):
    """Rational moments that satisfy the hypotheses up to `degree`, and violate the claim.

    So the claim has no Putinar proof of that degree. It may still be true. Moments that are not
    listed are zero.
    """

    kind: ClassVar[str] = "pseudoexpectation"
    hypotheses: tuple[Hypothesis, ...]
    claim: Relation
    degree: int
    moments: Mapping[Monomial, fmpq]

    def expect(self, p: Polynomial, shift: Monomial = ()) -> fmpq:
        """Ẽ[p·shift]."""
        moment = self.moments.get
        values = (c * moment(tuple(sorted(m + shift)), 0) for m, c in p.terms.items())
        return reduce(plus, values, fmpq())

    def check(self) -> None:
        names = sorted(variables_of([self.claim, *self.hypotheses]))
        require(not any(map(is_indexed, [self.claim, *self.hypotheses])), "it holds an indexed sum")
        require(self.degree >= 0, "the degree is negative")
        if self.degree > MAX_DEGREE or comb(len(names) + self.degree, len(names)) > MAX_MOMENTS:
            raise TooLarge(f"a pseudoexpectation is past the limit of {MAX_MOMENTS:,} moments")
        known = set(names)
        require(
            all(len(m) <= self.degree and known.issuperset(m) for m in self.moments),
            "a moment is above the degree, or in another variable",
        )
        require(self.moments.get(()) == 1, "Ẽ[1] is not 1")
        require(self.claim.degree <= self.degree, "the claim's degree is above that of Ẽ")
        bits = height(self.moments.values())
        self._charge(1, self.claim, bits)
        value = self.expect(self.claim.polynomial)
        require(value != 0 if self.claim.sign is Sign.ZERO else value < 0, "Ẽ satisfies the claim")
        require(self._satisfies(Polynomial.of(1) >= 0, names, bits), "Ẽ makes a square negative")
        for hypothesis in self.hypotheses:
            if not self._satisfies(hypothesis, names, bits):
                raise InvalidCertificate(f"Ẽ violates the hypothesis {brief(hypothesis)}")

    def _satisfies(self, hypothesis: Hypothesis, names: list[str], bits: int) -> bool:
        room, rows = self.degree - hypothesis.degree, hypothesis.rows
        if room < 0:
            return True
        if not hypothesis.degree and not hypothesis.holds_at({}):
            return False  # the matrix test accepts 0 > 0, from which any claim follows
        if hypothesis.sign is Sign.ZERO:
            self._charge(comb(len(names) + room, room), hypothesis, bits)
            return not any(self.expect(rows[0][0], m) for m in monomials_up_to(names, room))
        count = comb(len(names) + room // 2, room // 2)
        if len(rows) * count > MAX_MOMENT_SIDE:
            raise TooLarge(f"an exact moment matrix is past the limit of {MAX_MOMENT_SIDE} rows")
        self._charge(count**2, hypothesis, bits)
        basis = [(a, m) for a in range(len(rows)) for m in monomials_up_to(names, room // 2)]
        entries = [self.expect(rows[a][b], m + n) for a, m in basis for b, n in basis]
        return is_semidefinite(fmpq_mat(len(basis), len(basis), entries))

    def _charge(self, shifts: int, hypothesis: Hypothesis, bits: int) -> None:
        """Charge for computing Ẽ of each entry times `shifts` monomials."""
        for p in hypothesis.entries:
            each = TERM + FACTOR * self.degree + arithmetic(bits, height(p.terms.values()))
            spend(shifts * (1 + len(p.terms)) * each)


def monomials_up_to(names: list[str], degree: int) -> list[Monomial]:
    return [m for d in range(degree + 1) for m in combinations_with_replacement(names, d)]
