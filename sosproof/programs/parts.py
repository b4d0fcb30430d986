"""One claim's share of a program: the cone that it must lie in, and its proof once it does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof.algebra import Hypothesis, Polynomial, Relation, Sign, total, variable, variables_of
from sosproof.algebra.numbers import decimal
from sosproof.compiler import Frame, Program, build, symmetry
from sosproof.compiler.boxes import box_of
from sosproof.compiler.pruning import prune
from sosproof.compiler.rank import pivots
from sosproof.compiler.scaling import balanced, fitted, two_valued
from sosproof.errors import TooLarge
from sosproof.kernel import Assume, Identity, Step
from sosproof.programs.linear import dependencies
from sosproof.programs.problem import MARK, Claim, split
from sosproof.programs.samples import Samples, sample, suits, sum_of_squares, through_zeros
from sosproof.prover import deductions, schedule
from sosproof.prover.attempts import Attempt
from sosproof.prover.deductions import Fact
from sosproof.prover.findings import Proof
from sosproof.prover.proving import search
from sosproof.prover.terms import times
from sosproof.prover.univariate import decide
from sosproof.rounding import GramSearch, Rounder, Target
from sosproof.sdp import Floats, Integers, triangle

SHRINKAGE = 8  # how much pruning and symmetry may take off a block's side


@dataclass(frozen=True)
class Guess:
    """Roughly the solution, and where each claim is tight. A solver sees more digits from there."""

    values: Mapping[str, fmpq] = field(default_factory=dict)
    centres: Mapping[int, Mapping[str, fmpq]] = field(default_factory=dict)
    proved: bool = False  # whether the claims hold at the values


@dataclass(frozen=True)
class Rules:
    """What the proofs of one attempt may use, and how the solver is to see them."""

    degree: int | None  # if it is set, Putinar proofs of that degree and nothing else
    level: int  # otherwise each level adds two degrees; products and multipliers start at 1
    side: float  # the program may cost as much as one block of this side
    guess: Guess = Guess()
    plain: bool = False  # in monomials about the origin, where exact faces are easiest to see

    def require_room(self, sides: Iterable[float]) -> None:
        if sum(side**4 for side in sides) > self.side**4:
            raise TooLarge("this level costs more than it is likely to bring")


@dataclass(frozen=True, eq=False)
class Part:
    """`target` is the claim times its multiplier (Σ axes²)^power, in the program's frame."""

    claim: Claim
    rules: Rules
    attempt: Attempt
    axes: Sequence[Polynomial]
    power: int
    whole: Program
    program: Program  # what is left of it after pruning, or on a face
    target: Polynomial
    size: Polynomial | None  # for sampling, if that suits the claim

    @staticmethod
    def of(claim: Claim, rules: Rules, shift: Mapping[str, Polynomial], place: int) -> Part:
        def shifted(p: Polynomial) -> Polynomial:
            return p.substitute(shift) if shift else p

        q, sign = claim.relation.polynomial, claim.relation.sign
        equation, strict = sign is Sign.ZERO, sign is Sign.POSITIVE
        facts = [Fact.assumed(g) for g in claim.given if g.sign is Sign.ZERO or not equation]
        support, complete = _support(q), is_complete(claim)
        centre = None if rules.plain else rules.guess.centres.get(place, {})
        frame, level = _frame(shifted(q), claim.given, centre), 0 if complete else rules.level
        axes, power = _multiplier(claim, support, facts, frame, level)
        q = q * total(p * p for p in axes) ** power if power else q
        if (degree := rules.degree) is None:
            degree = max(p.degree for p in (support, *(fact.relation for fact in facts)))
            degree += degree % 2 + 2 * level
            if level or (complete and support.degree > 1):
                facts += deductions.products(facts, degree, strict)
        attempt, target = Attempt(_support(q), facts, degree, strict), frame.inward(q)
        rules.require_room(side / SHRINKAGE for side in attempt.size.sides)
        program, size = _program(attempt, claim, frame, _support(target)), None
        again = bool(shift) and not _bounded(claim)
        if not (rules.plain or equation) and suits(program, support, again):
            # A proved solution shows the claim's size. Until then, the template must.
            known = [split(shifted(target))[""]] if rules.guess.proved else []
            size = sum_of_squares(known if any(known) else split(target).values())
        return Part(claim, rules, attempt, axes, power, program, program, shifted(target), size)

    @property
    def samples(self) -> Samples | None:
        return None if self.size is None else sample(self.program, self.size)

    @cached_property
    def columns(self) -> dict[str, Polynomial]:
        return split(self.target)

    @cached_property
    def pivots(self) -> tuple[Integers, Integers]:
        return pivots(self.program)

    def substitute(self, values: Mapping[str, object]) -> Part:
        if self.columns.keys().isdisjoint(values):
            return self
        return replace(self, target=self.target.substitute(values))

    @cached_property
    def table(self) -> Floats:
        """The coefficients of each of the `columns`."""
        if not all(map(float, self.target.terms.values())):
            raise OverflowError  # or rather an underflow, which would pass for a zero
        return _coefficients(self.program, list(self.columns.values()))

    def numbers(self, place: Mapping[str, int]) -> tuple[sparse.csr_array, Floats]:
        """The program's matrix, and the `columns` in their places, on independent rows."""
        if samples := self.samples:
            matrix, own = samples.matrix, samples.table(self.columns.values())
        else:
            keep = np.sort(self.pivots[1])
            matrix, own = self.program.matrix[:, keep], self.table[keep]
        table = np.zeros((len(own), len(place)))
        table[:, [place[x] for x in self.columns]] = own
        return matrix, table

    def centre(self, moments: Floats) -> dict[str, fmpq]:
        """Where moments, on the rows of `numbers`, lie if that is clearly not at the origin."""
        frame = self.program.frame
        rows = (self.program.standard[k] for k in np.sort(self.pivots[1]))
        y = {} if self.samples else dict(zip(rows, moments.tolist(), strict=True))
        centre = dict(frame.centre)
        for x in self.attempt.q.variables if y.get((), 0) > 0 else ():
            mean, square = y.get((x,), 0) / y[()], y.get((x, x), np.inf) / y[()]
            if abs(mean) > 0.1 and square < 1.25 * mean**2:
                step = decimal(f"{mean * float(frame.scale.get(x, 1)):.1e}")
                centre[x] = centre.get(x, 0) + step
        return {x: c for x, c in centre.items() if x not in two_valued(self.claim.given)}

    def pruned(self) -> Part | None:
        """Without the squares that no values of the unknowns could use."""
        if self.size is None:
            whole, table = self.program, self.table
        else:  # its coefficients may be out of the range of floats, but only their signs matter
            whole = through_zeros(self.program, self.columns.values())
            signs = ({m: c / abs(c) for m, c in p.terms.items()} for p in self.columns.values())
            table = _coefficients(whole, list(map(Polynomial, signs)))
        # A coefficient that the unknowns move has no sign and is not zero, just like NaN.
        program = prune(whole, np.where(table[:, 1:].any(axis=1), np.nan, table[:, 0]))
        if program is None or (self.attempt.strict and not any(b.strict for b in program.blocks)):
            return None
        same = program.matrix.shape == self.program.matrix.shape
        return self if same else replace(self, program=program)

    @cached_property
    def equations(self) -> list[Polynomial]:
        """What the unknowns must satisfy exactly, for Gram matrices of any sign to match."""
        program = self.program
        entries = [
            (block, i, j)
            for block in program.blocks
            for i, j in np.transpose(triangle(len(block.basis))).tolist()
        ]
        chosen = (entries[k] for k in self.pivots[0])
        reach = [block.entry(i, j) for block, i, j in chosen] + program.expanded_multiples()
        reduce = program.reduce if program.rules else Polynomial.of
        return dependencies({x: reduce(p) for x, p in self.columns.items()}, map(reduce, reach))

    def proof(self, values: Mapping[str, fmpq], grams: Floats) -> Step | None:
        """At exact values, from Gram matrices that are nearly theirs or else from scratch."""
        relation, attempt = self.claim.relation.substitute(values), self.attempt
        q, frame = relation.polynomial, self.program.frame
        if not q.degree and relation.holds_at({}):
            return Identity(relation, (times(q.constant),) if q else ())
        if self.samples:
            step = decide(relation, list(map(Assume, self.claim.given)), self.rules.degree)
            return None if isinstance(step, dict) else step
        norm = total(p * p for p in self.axes)
        target = Target.of(q * norm**self.power, frame)
        rounder = Rounder(self.program, attempt.steps)
        terms = rounder.terms(target, grams / float(target.unit), attempt.strict)
        if terms is None:
            terms = GramSearch(self.whole, target, attempt.steps, strict=attempt.strict).terms()
        if terms is None:
            return None
        terms = deductions.inlined(terms, attempt.facts)
        if not self.power:
            return Identity(relation, terms)
        return deductions.divided(
            relation,
            terms,
            self.axes,
            self.power,
            lambda g: proved(relation, [*self.claim.given, g], None),
        )


def proved(relation: Relation, given: Sequence[Hypothesis], degree: int | None) -> Step | None:
    """By the ordinary prover."""
    *_, last = search(relation, given, degree)
    if isinstance(last, Proof) and isinstance(steps := last.certificate.content, Mapping):
        return next(iter(steps.values()))
    return None


def is_complete(claim: Claim) -> bool:
    """Whether the lowest level proves the claim whenever it holds, so that no other can help."""
    names = {x for x in variables_of([claim.relation, *claim.given]) if not x.startswith(MARK)}
    degree = max(p.degree for p in split(claim.relation.polynomial).values())
    heights = [g.degree for g in claim.given]
    if claim.relation.sign is Sign.ZERO:
        return not claim.given
    if not all(isinstance(g, Relation) and g.sign is not Sign.ZERO for g in claim.given):
        return False
    lukacs = len(names - claim.vector) <= 1 and sum(heights) <= 2
    farkas = max([degree, *heights]) <= 1
    s_lemma = len(heights) <= 1 and max([degree, *heights]) <= 2
    return lukacs or farkas or s_lemma


def _frame(q: Polynomial, given: Sequence[Hypothesis], centre: Mapping[str, fmpq] | None) -> Frame:
    """Scaled, and unless `centre` is None moved there and then into the hypotheses' box."""
    if centre is None or symmetry.is_graded(_support(q), given):
        return balanced(given, list(split(q).values()))
    move = {x: variable(x) + c for x, c in centre.items()}
    q, given = (q.substitute(move), [g.substitute(move) for g in given]) if move else (q, given)
    frame = fitted(given, balanced(given, list(split(q).values())))
    moved = {x: c + frame.centre.get(x, 0) for x, c in centre.items()}
    return replace(frame, centre={**frame.centre, **moved})


def _multiplier(
    claim: Claim, support: Polynomial, facts: Sequence[Fact], frame: Frame, level: int
) -> tuple[list[Polynomial], int]:
    """The p and the k of (Σp²)^k."""
    if not level or claim.relation.sign is Sign.ZERO:
        return [], 0
    # Where a variable is bounded, a higher degree does the multiplier's work better.
    axes = schedule.multiplier(support, facts, frame)
    axes = [p for p in axes if p.variables.isdisjoint(_bounded(claim) | claim.vector)]
    if not any(p.degree for p in axes):
        return [], 0
    return axes, level // 2 if facts and axes[0].constant else level


def _bounded(claim: Claim) -> set[str]:
    return {x for x, (low, high) in box_of(claim.given).items() if high - low < np.inf}


def _program(attempt: Attempt, claim: Claim, frame: Frame, support: Polynomial) -> Program:
    layout = attempt.layout(frame, support)
    cap = 2 if any(g.sign is Sign.ZERO for g in claim.given) else 1
    layout = replace(layout, caps={**layout.caps, **dict.fromkeys(claim.vector, cap)})
    if claim.relation.sign is Sign.ZERO:  # which takes no squares
        layout = replace(layout, least=layout.degree + 2)
    program = build(attempt.relations, layout, frame, support, attempt.strict)
    if claim.vector:  # every square of a matrix claim is linear in its vector
        bases = ([m for z in block.basis for m in z.terms] for block in program.blocks)
        counts = ([sum(x in claim.vector for x in m) for m in basis] for basis in bases)
        program = program.with_rows([np.flatnonzero(np.equal(n, 1)) for n in counts])
    return symmetry.split(program, support)


def _coefficients(program: Program, columns: Sequence[Polynomial]) -> Floats:
    if program.rules or program.multiples:
        return np.column_stack([program.vector(p) for p in columns])
    # With no equations to reduce by, thousands of columns are read off at once.
    row = {m: i for i, m in enumerate(program.standard)}
    table = np.zeros((len(row) + 1, len(columns)))  # the last row takes what was pruned
    for j, p in enumerate(columns):
        table[[row.get(m, -1) for m in p.terms], j] = list(map(float, p.terms.values()))
    return table[:-1]


def _support(q: Polynomial) -> Polynomial:
    """A polynomial with every monomial that the unknowns can bring about."""
    return Polynomial(dict.fromkeys((m for p in split(q).values() for m in p.terms), fmpq(1)))
