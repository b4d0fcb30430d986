"""The rules of inference. Nothing else makes a `Theorem`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from itertools import starmap
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import (
    CONTRADICTION,
    Hypothesis,
    MatrixInequality,
    Polynomial,
    Relation,
    Sign,
    compare,
    product,
    total,
)
from sosproof.core.algebra.budget import TERM, spend
from sosproof.core.algebra.printing import brief, natural
from sosproof.core.algebra.relation import names_of
from sosproof.core.algebra.sums import components, operations, tensors
from sosproof.core.algebra.sums.components import Component, Index
from sosproof.core.algebra.sums.constants import Constant, Definition, fixed_sizes, general_entry
from sosproof.core.algebra.terms import charge_read
from sosproof.core.algebra.terms import degree as plain_degree
from sosproof.core.kernel.operators import Composable
from sosproof.core.kernel.squares import Squares, SumOfSquares, expand_all, require
from sosproof.core.kernel.steps import (
    Assume,
    Cases,
    Computed,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    Step,
    Summand,
    Summed,
    Term,
    cited,
    constants_of,
    in_order,
    premises,
    summand,
)
from sosproof.errors import InputError, InvalidCertificate, TooLarge

if TYPE_CHECKING:
    from sosproof.core.algebra.sums.contraction import Contraction

SIGNS = {">": {1}, ">=": {0, 1}, "=": {0}, "<=": {-1, 0}, "<": {-1}}
ENTRY = re.compile(r"(\w+)\[[0-9,]+\]")
MAX_DEGREE_BITS = 10_000  # each step can square a theorem's degree
MEMBER = 60  # the bytes of a place in a set of hypotheses
NO_CONSTANTS: Mapping[str, Constant] = MappingProxyType({})


class Reach(IntEnum):
    """How many inequalities one term multiplies, once a proof is flattened onto its hypotheses."""

    NONE = 0  # squares, equations and parameters only: as a factor, it keeps a proof Putinar
    ONE = 1
    MANY = 2  # also a multiplier or a case split


class Cost(NamedTuple):
    degree: int
    reach: int


class Theorem(Composable, NotebookDisplay):
    """`hypotheses ⊢ conclusion`, as checked by the kernel.

    `degree` and `putinar` describe the proof flattened onto its hypotheses. Only a Putinar proof
    binds the pseudoexpectations of its degree. If it has `constants`, it holds only for those
    values of their symbols and sizes.
    """

    __slots__ = ("_cost", "conclusion", "constants", "hypotheses", "parameters", "step", "subject")
    kind = "proof"
    hypotheses: frozenset[Hypothesis]
    conclusion: Hypothesis
    constants: Mapping[str, Constant]
    parameters: frozenset[str]
    step: Step
    subject: Mapping[str, object]  # filled in by `verify`, outside the kernel
    _cost: Cost

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("only the kernel makes theorems: use prove or verify")

    @property
    def degree(self) -> int:
        return self._cost.degree

    @property
    def putinar(self) -> bool:
        return self._cost.reach < Reach.MANY

    def _about(self, subject: Mapping[str, object]) -> Theorem:
        return _theorem(
            self._cost,
            self.conclusion,
            self.constants,
            self.hypotheses,
            self.parameters,
            self.step,
            MappingProxyType(subject),
        )

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("theorems are immutable")

    def __init_subclass__(cls) -> None:
        raise TypeError("only the kernel makes theorems: Theorem has no subclasses")

    def __reduce__(self) -> tuple[Any, ...]:
        return _check_again, (in_order([self.step]), self.parameters)

    def __repr__(self) -> str:
        given = brief(", ".join(sorted(map(brief, self.hypotheses), key=natural)), 400)
        names = brief(", ".join(sorted(self.parameters, key=natural)))
        fixed = f", for fixed {names}" if names else ""
        if self.constants:
            fixed = f", for the given {brief(', '.join(self.constants))}"
        return f"{given} ⊢ {brief(self.conclusion, 400)}{fixed}".lstrip()


def derive(
    roots: Sequence[Step], parameters: Iterable[str] = (), known: Iterable[Theorem] = ()
) -> dict[Step, Theorem]:
    """Check the roots and all their premises, except the steps of `known` theorems."""
    checker = _Checker(frozenset(parameters), known)
    steps = in_order(roots, skip=checker.proved)
    checker.fix(constants_of(steps))
    for number, step in enumerate(steps):
        try:
            checker.check(step)
        except (InvalidCertificate, TooLarge) as error:
            raise type(error)(f"step {number}: {error}") from None
        except InputError as error:  # indices that do not fit
            raise InvalidCertificate(f"step {number}: {error}") from None
    checker.require_one_meaning()
    return checker.proved


def _theorem(*slots: object) -> Theorem:
    theorem = object.__new__(Theorem)
    for name, value in zip(Theorem.__slots__, slots, strict=True):
        object.__setattr__(theorem, name, value)
    return theorem


def _check_again(steps: list[Step], parameters: frozenset[str]) -> Theorem:
    return derive(steps, parameters)[steps[-1]]


Renamings = Sequence[Mapping[Index, Index]]
Sequent = tuple[Iterable[Hypothesis], Hypothesis, Cost]


class _Checker:
    def __init__(self, parameters: frozenset[str], known: Iterable[Theorem]) -> None:
        self.parameters = parameters
        self.names: set[str] = set()  # all the variables and components that were met
        self.constants = NO_CONSTANTS
        self.known = list(known)
        self.proved = {theorem.step: theorem for theorem in self.known}
        for theorem in self.proved.values():
            require(type(theorem) is Theorem, "a known fact is no theorem")
            require(theorem.parameters <= parameters, "a premise's parameter became a variable")

    def fix(self, constants: Iterable[Constant]) -> None:
        """With those of the known theorems, so that a symbol has one value throughout."""
        tables = {id(theorem.constants): theorem.constants for theorem in self.known}
        every = dict.fromkeys([*(c for own in tables.values() for c in own.values()), *constants])
        self.constants = MappingProxyType({constant.symbol: constant for constant in every})
        require(len(self.constants) == len(every), "a constant has two values")
        require(self.parameters.issuperset(self.constants), "a constant is not a parameter")
        try:
            fixed_sizes(every)
        except TooLarge:
            raise
        except InputError as error:
            raise InvalidCertificate(str(error)) from None
        self.names.update(map(general_entry, every))
        self.names.update(*(c.value.variables for c in every if isinstance(c, Definition)))

    @cached_property
    def contraction(self) -> Contraction:
        from sosproof.core.algebra.sums.contraction import Contraction  # which imports NumPy

        return Contraction(self.constants.values())

    def check(self, step: Step) -> None:
        cites = premises(step)
        require(all(p in self.proved for p in cites), "it rests on itself")
        match step:
            case Assume():
                hypotheses, conclusion, cost = self.assume(step.hypothesis)
            case Identity():
                hypotheses, conclusion, cost = self.identity(step)
            case Instance():
                hypotheses, conclusion, cost = self.instance(step)
            case Cases():
                hypotheses, conclusion, cost = self.cases(step)
            case Computed():
                hypotheses, conclusion, cost = self.computed(step)
        if cost.degree.bit_length() > MAX_DEGREE_BITS:
            raise TooLarge(f"the proof's degree is past the limit of {MAX_DEGREE_BITS:,} bits")
        is_fixed = self.constants and (
            isinstance(step, Computed) or any(self.proved[p].constants for p in cites)
        )
        constants, given = self.constants if is_fixed else NO_CONSTANTS, frozenset(hypotheses)
        self.proved[step] = _theorem(
            cost, conclusion, constants, given, self.parameters, step, MappingProxyType({})
        )

    def require_one_meaning(self) -> None:
        """A name must not be two symbols, or a variable too, since a reader could not tell."""
        if Component in map(type, self.names):
            given = (h for theorem in self.known for h in theorem.hypotheses)
            self.names.update(*map(names_of, given))
            self.names.update(*(names_of(theorem.conclusion) for theorem in self.proved.values()))
            try:
                for x in (x for x in self.names if isinstance(x, Component)):
                    components.require_words(x)
                operations.signature(x for x in self.names if not self.is_entry(x))
            except InputError as error:
                raise InvalidCertificate(str(error)) from None

    def is_entry(self, x: str) -> bool:
        """Whether a computed step may have made this variable of a symbol, as v[0] of v."""
        match = ENTRY.fullmatch(x) if self.constants else None
        return match is not None and match[1] not in self.constants

    @cached_property
    def has_entry_parameter(self) -> bool:
        return any(map(self.is_entry, self.parameters))

    def assume(self, hypothesis: Hypothesis) -> Sequent:
        degree = self.degree(hypothesis.entries)
        if isinstance(hypothesis, MatrixInequality):
            self.names |= names_of(hypothesis)
        free = hypothesis.sign is Sign.ZERO or not degree
        return [hypothesis], hypothesis, Cost(degree, Reach.NONE if free else Reach.ONE)

    def identity(self, step: Identity) -> Sequent:
        q, sign = step.conclusion.polynomial, step.conclusion.sign
        costs = [Cost(self.degree([q]), Reach.NONE)]
        if step.multiplier:
            m = self.relation(step.multiplier)
            if m.sign is not Sign.POSITIVE:
                raise InvalidCertificate(f"the multiplier {brief(m)} is not strictly positive")
            charge_read(m.polynomial.terms)
            degree, reach = self.proved[step.multiplier]._cost
            free = reach == Reach.NONE and not self.degree([m.polynomial])
            costs.append(Cost(costs[0].degree + degree, Reach.NONE if free else Reach.MANY))
            q = m.polynomial * q
        costs += self.expansion(q, step.terms)
        if step.converse is not None:
            require(sign is Sign.ZERO, "only an equation has a converse")
            costs += [*self.expansion(-q, step.converse), Cost(0, Reach.ONE)]
        elif sign is Sign.ZERO:
            require(
                all(isinstance(summand(term), Multiple) for term in step.terms),
                "an equation needs multiples of equations alone, or both inequalities",
            )
        elif sign is Sign.POSITIVE:
            require(
                any(map(self.is_positive, map(summand, step.terms))), "no term is strictly positive"
            )
        return self.hypotheses(premises(step)), step.conclusion, _highest(costs)

    def expansion(self, q: Polynomial, terms: Sequence[Term]) -> list[Cost]:
        """Require that the terms are nonnegative and add up to q."""
        costs = []

        def counted(value: Polynomial, cost: Cost) -> Polynomial:
            spend(TERM * len(value.terms))  # to add it to the rest
            costs.append(cost)
            return value

        found = total(starmap(counted, self.batches(terms)))
        if not found.same(q) and (residual := (q - found).normal()):
            raise InvalidCertificate(f"the identity fails, with the residual {brief(residual)}")
        return costs

    def batches(self, terms: Sequence[Term]) -> Iterator[tuple[Polynomial, Cost]]:
        """Sums of squares with the same premises are added first, which cannot lower a degree."""
        alike: dict[tuple[Step, ...], list[SumOfSquares]] = {}
        for term in terms:
            if isinstance(term, Product):
                alike.setdefault(term.premises, []).append(term.sigma)
            else:
                yield self.term(term)
        for steps, sigmas in alike.items():
            yield self.product(sigmas, steps, ())

    def term(self, term: Term) -> tuple[Polynomial, Cost]:
        """No set of indices is empty, so a sum keeps the sign of its summand."""
        if not isinstance(term, Summed):
            return self.summand(term, ())
        require(len(term.renamings) in (0, len(cited(term))), "a premise lacks its renaming")
        indices = [*term.over, *(i for new in term.renamings for i in (*new, *new.values()))]
        for i in indices:
            components.index(*i)  # or it could pass for a bound one
        sizes = [*(i.size for i in indices), *(size for size, k in term.sizes.items() if k)]
        self.names.update(components.sizes(dict.fromkeys(sizes, 1)))
        value, cost = self.summand(term.term, term.renamings)
        return tensors.summed(value, term.over) * tensors.size_power(term.sizes), cost

    def summand(self, term: Summand, renamings: Renamings) -> tuple[Polynomial, Cost]:
        match term:
            case Product():
                return self.product([term.sigma], term.premises, renamings)
            case Multiple():
                e = self.relation(term.premise)
                degree, reach = self.proved[term.premise]._cost
                require(
                    e.sign is Sign.ZERO or e == CONTRADICTION,
                    "only an equation or a contradiction takes a factor of any sign",
                )
                # If e stands for two inequalities, h must be flattened to a difference of squares.
                copies = 1 if e.sign is Sign.ZERO and reach == Reach.NONE else 2
                degree += copies * self.degree([term.factor])
                (factor,) = self.factors([term.premise], renamings)
                return term.factor * factor, Cost(degree, max(reach, copies - 1))
            case MatrixTerm():
                premise = self.proved[term.premise]
                if not isinstance(matrix := premise.conclusion, MatrixInequality):
                    raise InvalidCertificate("a matrix term needs a matrix inequality")
                require(not any(renamings), "a matrix inequality has no free index to rename")
                for weight, u in term.vectors:
                    require(weight >= 0, "a matrix term has a negative weight")
                    require(len(u) == len(matrix.rows), "a vector does not fit its matrix")
                value = total(weight * matrix.form(u) for weight, u in term.vectors)
                degree = 2 * self.degree(p for _, u in term.vectors for p in u) + premise.degree
                return value, Cost(degree, premise._cost.reach)

    def product(
        self, sigmas: Sequence[SumOfSquares], steps: Sequence[Step], renamings: Renamings
    ) -> tuple[Polynomial, Cost]:
        for each in sigmas:
            each.check()
        sigma, factors = expand_all(sigmas), self.factors(steps, renamings)
        costs = [self.proved[step]._cost for step in steps]
        degree = self.degree([sigma]) + sum(cost.degree for cost in costs)
        reach = min(sum(cost.reach for cost in costs), Reach.MANY)
        return product([sigma, *factors]), Cost(degree, reach)

    def factors(self, steps: Sequence[Step], renamings: Renamings) -> list[Polynomial]:
        own = [self.relation(step).polynomial for step in steps]
        return list(map(Polynomial.renamed, own, renamings)) if renamings else own

    def is_positive(self, term: Summand) -> bool:
        return (
            isinstance(term, Product)
            and isinstance(term.sigma, Squares)
            and any(weight > 0 and p and not p.degree for weight, p in term.sigma.squares)
            and all(self.relation(premise).sign is Sign.POSITIVE for premise in term.premises)
        )

    def instance(self, step: Instance) -> Sequent:
        lemma, values = self.proved[step.lemma], step.substitution
        self.names.update(values)
        stretch = max(1, self.degree(values.values()))
        owners = {x: operations.formal(x)[0] if isinstance(x, Component) else x for x in values}
        require(
            not lemma.constants or self.constants.keys().isdisjoint(owners.values()),
            "a constant cannot be replaced",
        )
        require(
            not self.degree(values[x] for x in values if owners[x] in self.parameters),
            "a parameter may be replaced only by parameters and numbers",
        )
        proofs = {self.proved[d].conclusion: self.proved[d]._cost for d in step.discharges}
        new = operations.new_indices({x: p.terms for x, p in values.items()})
        is_indexed = bool(new) or Component in map(type, values)
        require(
            not (new and any(p.free_indices & new for p in lemma.conclusion.entries))
            and not any(i.name in ("row", "column") for i in new),
            "a value has a free index of the lemma's conclusion, or of a matrix",
        )

        def replaced(relation: Hypothesis) -> Hypothesis:
            return relation.instance(values) if is_indexed else relation.substitute(values)

        costs = [Cost(stretch * lemma.degree, lemma._cost.reach)]
        spend(25 * TERM * len(lemma.hypotheses))
        wanted = set()
        for original in lemma.hypotheses:
            wanted.add(hypothesis := replaced(original))
            if hypothesis in proofs:
                costs.append(self.discharge(lemma, original, stretch, proofs[hypothesis]))
        require(wanted >= proofs.keys(), "a discharge proves none of the lemma's hypotheses")
        hypotheses = (wanted - proofs.keys()) | self.hypotheses(step.discharges)
        spend(MEMBER * len(hypotheses))
        return hypotheses, replaced(lemma.conclusion), _highest(costs)

    def discharge(self, lemma: Theorem, hypothesis: Hypothesis, stretch: int, proof: Cost) -> Cost:
        """The cost of the lemma's terms in one hypothesis, once a proof takes its place."""
        degree, reach = self.assume(hypothesis)[2]
        if lemma.putinar and proof.reach <= reach:
            return Cost(stretch * (lemma.degree - degree) + proof.degree, proof.reach)
        # The hypothesis may occur many times in one term.
        return Cost(max(1, lemma.degree) * max(2 * stretch, proof.degree), Reach.MANY)

    def cases(self, step: Cases) -> Sequent:
        require(not step.polynomial.free_indices, "cases cannot split on a free index")
        self.names |= step.polynomial.variables
        covered = set().union(*(SIGNS.get(symbol, ()) for symbol, _ in step.branches))
        require(all(symbol in SIGNS for symbol, _ in step.branches), "a case has no known sign")
        require(covered == {-1, 0, 1}, "a case is left out")
        branches = [(symbol, self.proved[branch]) for symbol, branch in step.branches]
        conclusion = branches[0][1].conclusion
        hypotheses: set[Hypothesis] = set()
        for symbol, branch in branches:
            require(branch.conclusion == conclusion, "the cases reach different conclusions")
            spend(MEMBER * len(branch.hypotheses))
            hypotheses |= branch.hypotheses - {compare(step.polynomial, symbol, Polynomial({}))}
        return hypotheses, conclusion, Cost(max(b.degree for _, b in branches), Reach.MANY)

    def computed(self, step: Computed) -> Sequent:
        require(bool(self.constants), "there are no constants to compute with")
        claim, given = step.conclusion, {d: self.relation(d) for d in step.discharges}
        cost = Cost(self.degree([claim.polynomial]), Reach.NONE)
        if step.lemma is None:
            require(not given, "a discharge needs a lemma")
            require(self.contraction.holds(claim), "the constants do not satisfy its conclusion")
            return (), claim, cost
        # No variable of these may be taken for an entry of one of their symbols.
        operations.signature(claim.variables.union(*(g.variables for g in given.values())))
        lemma, ordinary = self.proved[step.lemma], self.contraction.relation
        proofs: dict[Hypothesis, Cost] = {
            ordinary(given[d]): self.proved[d]._cost for d in step.discharges
        }
        require(lemma.conclusion == ordinary(claim), "its lemma does not conclude what is computed")
        require(lemma.hypotheses == proofs.keys(), "its lemma does not assume just the discharges")
        require(not self.has_entry_parameter, "a parameter is named like an entry")
        costs = (self.discharge(lemma, g, 1, proof) for g, proof in proofs.items())
        return self.hypotheses(given), claim, _highest([cost, lemma._cost, *costs])

    def relation(self, step: Step) -> Relation:
        if not isinstance(conclusion := self.proved[step].conclusion, Relation):
            raise InvalidCertificate("a matrix inequality is used as a scalar relation")
        return conclusion

    def hypotheses(self, steps: Iterable[Step]) -> frozenset[Hypothesis]:
        """Their union. A step that adds no hypothesis shares the set of its premise."""
        sets = {id(given): given for given in (self.proved[step].hypotheses for step in steps)}
        largest = max(sets.values(), key=len, default=frozenset())
        others = [given for given in sets.values() if given is not largest]
        spend(MEMBER // 10 * sum(map(len, others)))
        if all(given <= largest for given in others):
            return largest
        union = largest.union(*others)
        spend(MEMBER * len(union))
        return union

    def degree(self, polynomials: Iterable[Polynomial]) -> int:
        top = 0
        for p in polynomials:
            self.names |= (names := p.variables)
            is_plain = not self.parameters and Component not in map(type, names)
            top = max(top, plain_degree(p.terms) if is_plain else p.degree_without(self.parameters))
        return top


def _highest(costs: Sequence[Cost]) -> Cost:
    return Cost(max(cost.degree for cost in costs), max(cost.reach for cost in costs))
