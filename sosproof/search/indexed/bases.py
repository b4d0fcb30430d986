"""The Gram blocks of an indexed proof. Each is averaged over some indices, its *labels*."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, combinations_with_replacement, permutations
from itertools import product as choices
from math import comb
from typing import NamedTuple

from flint import fmpq

from sosproof.core.algebra import MatrixInequality, Monomial, Polynomial, Relation, product
from sosproof.core.algebra.polynomial import SUMS
from sosproof.core.algebra.relation import matrix_axes
from sosproof.core.algebra.sums import components, operations, tensors
from sosproof.core.algebra.sums.components import DELTA, Atom, Component, Index
from sosproof.core.algebra.sums.unrolling import signature_of
from sosproof.errors import TooLarge
from sosproof.exact.facts import Fact
from sosproof.exact.rewriting import Rewriter, unsized
from sosproof.exact.terms import ZERO
from sosproof.search.indexed.symmetries import Grade, Grading, exponents, rotated_sizes
from sosproof.search.options import Options

MAX_SIDE, MAX_CANDIDATES, MAX_BLOCKS = 300, 20_000, 400
TOO_MANY = "a proof for every size would need too many monomials"

Vector = tuple[Polynomial, ...]  # of one entry, unless it is for a matrix of fixed side
Symbols = tuple[str, ...]


class Level(NamedTuple):
    """A place in the hierarchy, which grows in five directions."""

    degree: int  # with the parameters counted
    labels: int = 0
    bound: int = 0  # indices that are summed inside one basis monomial
    factors: int = 1  # inequalities in one term
    mixing: int = 0  # from 1 there is δ and indices may merge; from 2 a square may hold 1/N


class Placement(NamedTuple):
    fact: Fact
    renaming: tuple[tuple[Index, Index], ...]


@dataclass(frozen=True)
class Block:
    """Squares over a basis, times the premises and powers of sizes, averaged over the labels."""

    premises: tuple[Placement, ...]
    labels: tuple[Index, ...]
    sizes: tuple[tuple[str, int], ...]
    basis: tuple[Vector, ...]
    is_strict: bool = False

    @cached_property
    def matrix(self) -> MatrixInequality | None:
        relations = (fact.relation for fact, _ in self.premises)
        return next((r for r in relations if isinstance(r, MatrixInequality)), None)

    @cached_property
    def weight(self) -> Polynomial:
        scalars = self.premises if self.matrix is None else ()
        scale = tensors.size_power(dict(self.sizes)) * tensors.averaging(self.labels)
        return scale * product(fact.polynomial.renamed(dict(new)) for fact, new in scalars)

    def form(self, u: Vector, v: Vector) -> Polynomial:
        """The summand that u and v give."""
        return (u[0] * v[0] if self.matrix is None else self.matrix.form(u, v)) * self.weight


class Bases:
    """For the proofs of a polynomial `like` this one, in its grade and its free indices."""

    def __init__(
        self, like: Polynomial, facts: Sequence[Fact], rewriter: Rewriter, options: Options
    ) -> None:
        self.like, self.rewriter, self.options = like, rewriter, options
        relations = [like >= 0, *(fact.relation for fact in facts)]
        self.inequalities = [fact for fact in facts if not fact.is_equation]
        signature = signature_of(relations)
        plain = {x for r in relations for x in r.variables if not isinstance(x, Component)}
        self.shapes = dict.fromkeys(plain, ()) | {x: s for x, s in signature.items() if s}
        self.sizes = sorted(x for x, shape in signature.items() if shape is None)
        groups = [[m for p in r.entries for m in p.terms] for r in relations]
        self.grading = Grading(groups, sorted(self.shapes), self.sizes)
        self.rotated = rotated_sizes(relations, self.sizes)
        scalars = (r.polynomial for r in relations if isinstance(r, Relation))
        atoms = [a for p in scalars for x in operations.components_in(p.terms) for a in x.atoms]
        self.with_delta = self.grading.mixed | {at[0].size for s, at in atoms if s == DELTA}
        self.with_delta |= {r.size for r in relations if isinstance(r, MatrixInequality) and r.size}
        placed = (fact.relation.entries[0].free_indices for fact in self.inequalities)
        self.can_merge = any(len({i.size for i in own}) < len(own) for own in placed)
        self.with_diagonal = {s for s, at in atoms if len(set(at)) < len(at)}
        self.free = tuple(sorted(like.free_indices))
        self.monomials, self.products = cache(self._monomials), cache(self._products)
        self.atoms = cache(self._atoms)

    def blocks(self, level: Level, is_strict: bool) -> list[Block]:
        found: list[Block] = []
        for labels in self._labels(level.labels):
            for premises in self._premises(labels, level, is_strict):
                found += self._blocks(premises, labels, level, is_strict)
                if len(found) > MAX_BLOCKS:
                    raise TooLarge(TOO_MANY)
        return found

    def _labels(self, count: int) -> Iterator[tuple[Index, ...]]:
        """Fewer labels are a special case, except in a space where each must occur just once."""
        for n in range(count + 1):
            for sizes in combinations_with_replacement(self.sizes, n):
                if n == count or self.rotated.issuperset(self.sizes):
                    taken = {*self.rewriter.taken, *self.shapes, *self.sizes}
                    yield tuple(tensors.named_indices(sizes, taken))

    def _premises(
        self, labels: tuple[Index, ...], level: Level, is_strict: bool
    ) -> Iterator[tuple[Placement, ...]]:
        """One of each kind, since the labels can be swapped."""
        placed = []
        for fact in self.inequalities:
            if isinstance(fact.relation, MatrixInequality):
                yield (Placement(fact, ()),)
                continue
            own = sorted(fact.polynomial.free_indices)
            for image in choices(
                *([j for j in self.free + labels if j.size == i.size] for i in own)
            ):
                if level.mixing or len(set(image)) == len(image):
                    placed.append(Placement(fact, tuple(zip(own, image, strict=True))))
        if comb(len(placed), level.factors) > MAX_CANDIDATES // 10:
            raise TooLarge(TOO_MANY)
        orders = (
            o for o in permutations(labels) if [i.size for i in o] == [i.size for i in labels]
        )
        swaps, seen = [dict(zip(labels, order, strict=True)) for order in orders], set()
        values = {each: each.fact.polynomial.renamed(dict(each.renaming)) for each in placed}
        images = {each: [p.renamed(swap) for swap in swaps] for each, p in values.items() if p}
        for count in range(level.factors + 1):
            for chosen in combinations_with_replacement(images, count):
                powers = is_strict and all(each.fact.is_strict for each in chosen)
                kind = frozenset(
                    frozenset(Counter(images[each][k] for each in chosen).items())
                    for k in range(len(swaps))
                )
                if (powers or len(set(chosen)) == count) and kind not in seen:
                    seen.add(kind)
                    yield chosen

    def _blocks(
        self,
        premises: tuple[Placement, ...],
        labels: tuple[Index, ...],
        level: Level,
        is_strict: bool,
    ) -> Iterator[Block]:
        relations = [fact.relation for fact, _ in premises]
        side = next((r.size for r in relations if isinstance(r, MatrixInequality)), "")
        wanted = self._top([self.like])
        for relation in relations:
            wanted.subtract(self._top(relation.entries))
        wanted.subtract([side] * 2 if side else [])
        room = level.degree - sum(_degree(r.entries, frozenset()) for r in relations)
        fixed, most = self.options.parameters, self.options.degree
        if most is not None:
            degrees = [_degree(r.entries, fixed) for r in relations]
            if (most := most - sum(degrees)) < 0 or sum(map(bool, degrees)) > 1:
                return
        classes: dict[Grade, list[Polynomial]] = defaultdict(list)
        weights = {}
        for symbols in self.products(room // 2):
            grade, own = self.grading.split(Counter(symbols))
            rest = Counter(wanted)
            rest.subtract(symbols * 2)
            missing, powers = self.grading.split(rest)
            if any(missing) or (
                most is not None and 2 * sum(x not in fixed for x in symbols) > most
            ):
                continue
            indices = labels + (matrix_axes(side)[:1] if side else ())
            unit = tensors.size_power({size: -k for size, k in own.items()})
            weights[grade] = {size: k + 2 * own[size] for size, k in powers.items()}
            classes[grade] += (
                z * unit for z in self.monomials(symbols, indices, level.bound, bool(level.mixing))
            )
            if is_strict and not symbols and all(fact.is_strict for fact, _ in premises):
                for sizes in self._weights(powers, wanted, level):
                    yield Block(premises, labels, sizes, ((Polynomial.of(1),),), is_strict=True)
        rows = len(relations[0].rows) if relations else 1
        for grade, monomials in classes.items() if len(set(premises)) == len(premises) else ():
            for size in sorted(self.grading.mixed) if level.mixing > 1 else ():
                monomials += [z * tensors.size_power({size: -1}) for z in monomials]
            if rows * len(monomials) > MAX_SIDE:
                raise TooLarge(TOO_MANY)
            basis = tuple(
                tuple(z if a == b else ZERO for b in range(rows))
                for a in range(rows)
                for z in monomials
            )
            for sizes in self._weights(weights[grade], wanted, level) if basis else ():
                yield Block(premises, labels, sizes, basis)

    def _weights(
        self, powers: Mapping[str, int], wanted: Counter[str], level: Level
    ) -> Iterator[tuple[tuple[str, int], ...]]:
        """A size whose powers are mixed has a choice of them, about the target's highest."""
        mixed, shifts = sorted(self.grading.mixed), (0, -1, 1)[: level.mixing + 1]
        for chosen in choices(shifts, repeat=len(mixed)):
            yield *powers.items(), *((x, wanted[x] + k) for x, k in zip(mixed, chosen, strict=True))

    def _top(self, polynomials: Sequence[Polynomial]) -> Counter[str]:
        every = [exponents(m) for p in polynomials for m in p.terms] or [Counter()]
        return Counter({**every[0], **{x: max(e[x] for e in every) for x in self.grading.mixed}})

    def _products(self, degree: int) -> list[Symbols]:
        if degree > 0 and comb(len(self.shapes) + degree, degree) > MAX_CANDIDATES:
            raise TooLarge(TOO_MANY)
        names = sorted(self.shapes)
        return [m for k in range(degree + 1) for m in combinations_with_replacement(names, k)]

    def _monomials(
        self, symbols: Symbols, labels: tuple[Index, ...], most: int, has_delta: bool
    ) -> list[Polynomial]:
        """The products of these symbols that no equation rewrites, with their sums as means."""
        found: dict[Monomial, None] = {}
        plain = [x for x in symbols if not self.shapes[x]]
        named = self.free + labels
        pairs = [
            (DELTA, (i, j))
            for i, j in combinations(named, 2)
            if has_delta and i.size == j.size and i.size in self.with_delta
        ]
        for atoms in self.atoms(
            tuple(x for x in symbols if self.shapes[x]), named, most, has_delta
        ):
            for deltas in (d for k in range(3) for d in combinations(pairs, k)):
                uses = Counter(i for _, at in (*atoms, *deltas) for i in at)
                if any(
                    uses[i] != 1 + (i not in named)
                    for i in {*uses, *named}
                    if i.size in self.rotated
                ):
                    continue
                bound = [i for i in uses if i not in named]
                sizes = Counter(
                    at[0].size for _, at in deltas if at[0].size not in self.grading.mixed
                )
                sizes.subtract(i.size for i in bound)
                found[
                    components.summed([*atoms, *deltas], bound, plain + components.sizes(sizes))
                ] = None
        distinct = dict.fromkeys(map(self.rewriter.symmetric.oriented, found))
        return [
            Polynomial({m: fmpq(1)}, SUMS) for m in distinct if not self.rewriter.rule(unsized(m))
        ]

    def _atoms(
        self, symbols: Symbols, named: tuple[Index, ...], most: int, has_delta: bool
    ) -> list[tuple[Atom, ...]]:
        """The ways to fill their places, with the atoms of each symbol in rising order."""
        if not symbols:
            return [()]
        found, symbol = [], symbols[-1]
        for atoms in self.atoms(symbols[:-1], named, most, has_delta):
            used, ends = tuple(i for _, at in atoms for i in at), list[tuple[Index, ...]]([()])
            for size in self.shapes[symbol]:
                ends = [
                    (*at, i) for at in ends for i in self._options(size, used + at, named, most)
                ]
            for at in ends:
                repeated = {i.size for i in at if at.count(i) > 1}
                if symbol in self.with_diagonal or repeated <= (
                    self.with_delta if has_delta else set()
                ):
                    wider = (*atoms, (symbol, at))
                    if (not atoms or wider[-2] <= wider[-1]) and not self._is_rewritten(wider):
                        found.append(wider)
            if len(found) > MAX_CANDIDATES:
                raise TooLarge(TOO_MANY)
        return found

    def _options(
        self, size: str, used: tuple[Index, ...], named: tuple[Index, ...], most: int
    ) -> list[Index]:
        """For the next place. At `most` so many new indices are outside inner products."""
        own = list(dict.fromkeys(i for i in used if i not in named))
        options, new = [i for i in (*named, *own) if i.size == size], Index(f"~{len(own):02}", size)
        if size in self.rotated:
            return [*(i for i in options if used.count(i) < 1 + (i in own)), new]
        return [*options, new] if sum(i.size not in self.rotated for i in own) < most else options

    def _is_rewritten(self, atoms: tuple[Atom, ...]) -> bool:
        """Whether the power of the last atom is, as w[i]² is for a boolean."""
        power = [atom for atom in atoms if atom == atoms[-1]]
        return bool(power[1:] and self.rewriter.rule(components.summed(power, ())))


def _degree(polynomials: Sequence[Polynomial], parameters: frozenset[str]) -> int:
    return max(p.degree_without(parameters) for p in polynomials)
