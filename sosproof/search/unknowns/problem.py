"""Reads a program, and makes sure that it is one that can be solved."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from flint import fmpq

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import (
    Hypothesis,
    Polynomial,
    Relation,
    Sign,
    Variable,
    variable,
    variables_of,
)
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import fresh_vector, linked
from sosproof.core.algebra.symbols import free_variables
from sosproof.core.syntax import Reader, RelationLike
from sosproof.core.syntax.lowering import definitions, lowered, symbols_in
from sosproof.errors import InputError, TooLarge
from sosproof.search.unknowns.templates import MAX_UNKNOWNS, names


@dataclass(frozen=True, eq=False)
class ConditionalClaim(NotebookDisplay):
    """What `claim` returns. It is read with the rest of a program, so that assumptions carry."""

    claims: RelationLike
    given: RelationLike


def claim(claims: RelationLike, given: RelationLike = ()) -> ConditionalClaim:
    """Claims for `find` that need hold only where their own hypotheses do."""
    return ConditionalClaim(claims, given)


@dataclass(frozen=True)
class Claim:
    relation: Hypothesis
    given: tuple[Hypothesis, ...]
    axes: tuple[str, ...] = ()  # the v of a matrix claim, which is stated as vᵀGv >= 0

    @property
    def vector(self) -> frozenset[str]:
        return frozenset(self.axes)

    def hypotheses(self, values: Mapping[str, fmpq]) -> tuple[Hypothesis, ...]:
        return tuple(g.substitute(values) for g in self.given)

    def inequalities(self, unknowns: frozenset[str]) -> list[Relation]:
        """What a proof of it shows, with the unknowns still in. An equation gives two."""
        if isinstance(relation := self.relation, Relation):
            q = relation.polynomial
            return [q >= 0, -q >= 0] if relation.sign is Sign.ZERO else [relation]
        taken = unknowns.union(variables_of([relation, *self.given]))
        return [relation.form(list(map(variable, fresh_vector(len(relation.rows), taken)))) >= 0]

    def stated(self, values: Mapping[str, fmpq]) -> Relation:
        """What is to be proved, at values for all the unknowns."""
        relation = self.relation.substitute(values)
        if isinstance(relation, Relation):
            return relation
        return relation.form(list(map(variable, self.axes))) >= 0


@dataclass(frozen=True)
class Problem:
    claims: tuple[Claim, ...]
    unknowns: tuple[str, ...]
    cost: Polynomial  # to be minimised
    bisected: str | None = None  # the one unknown that must be fixed for the rest to be affine

    def fixed(self, values: Mapping[str, fmpq]) -> Problem:
        claims = (
            Claim(c.relation.substitute(values), c.hypotheses(values), c.axes) for c in self.claims
        )
        unknowns = tuple(u for u in self.unknowns if u not in values)
        return Problem(tuple(claims), unknowns, self.cost.substitute(values))


def read(
    claims: object, given: object, unknowns: object, objective: object
) -> tuple[Problem, list[Claim]]:
    """The lowered problem and, if it needed lowering, its claims as they were written.

    `objective` becomes the cost as it is; the caller minds its sign.
    """
    reader = Reader()
    try:
        written = list(_flatten(reader, claims, reader.written(() if given is None else given)))
    except RecursionError:
        raise TooLarge("the claims are nested too deeply") from None
    if not written:
        raise InputError("there is no claim")
    cost = reader.expression(objective)
    relations = [r for relation, own in written for r in (relation, *own)]
    found = symbols_in(p for relation in relations for p in relation.entries if p.sources)
    declared, defining = reader.assumptions, definitions(found)
    every = variables_of([cost, *relations, *defining])
    chosen = _unknowns(unknowns, every)
    free = frozenset(chosen)
    if cost.symbols or cost.degree > 1 or not cost.variables <= free:
        raise InputError(
            f"the objective must be linear in the unknowns and hold nothing else, but it is "
            f"{brief(cost)}. To minimise a sum of squares such as a^2 + b^2, add an unknown t and "
            "the claim [[t, a, b], [a, 1, 0], [b, 0, 1]] >> 0, and minimise t"
        )
    # A hypothesis on unknowns alone can only be meant as a constraint on them.
    hypotheses = dict.fromkeys([*(g for _, own in written for g in own), *declared])
    constraints = [g for g in hypotheses if g.variables and g.variables <= free]
    for g in hypotheses if found else ():
        if symbols_in(g.entries) and frozenset() < set(free_variables(g.entries)) <= free:
            raise InputError(
                f"{brief(g)} restricts the unknowns, but is not affine in them. "
                "Put it among the claims"
            )
    taken, result = set(every) - free, []
    claimed = [*written, *((g, []) for g in constraints)]
    for relation, own in claimed:
        known = dict.fromkeys([*map(lowered, own), *declared, *defining])
        used = relation.variables.union(symbols_in(relation.entries))  # even those that cancel
        axes = (
            () if isinstance(relation, Relation) else tuple(fresh_vector(len(relation.rows), taken))
        )
        result.append(Claim(lowered(relation), tuple(linked(used, known, free)), axes))
    problem = Problem(tuple(result), tuple(chosen), cost, _bisected(result, cost, free))
    if not found:
        return problem, []
    return problem, [
        Claim(relation, (*own, *declared), c.axes)
        for (relation, own), c in zip(claimed, result, strict=True)
    ]


def _flatten(
    reader: Reader, source: object, given: list[Hypothesis]
) -> Iterator[tuple[Hypothesis, list[Hypothesis]]]:
    if isinstance(source, ConditionalClaim):
        own = reader.written(() if source.given is None else source.given)
        yield from _flatten(reader, source.claims, given + own)
    elif isinstance(source, list | tuple | Iterator | Mapping):
        for part in source.values() if isinstance(source, Mapping) else source:
            yield from _flatten(reader, part, given)
    else:
        yield from ((relation, given) for relation in reader.written(source))


def _unknowns(source: object, every: Sequence[str]) -> list[str]:
    """The name of an array or a template stands for all of its entries."""
    entries: dict[str, list[str]] = {}
    for x in every:
        entries.setdefault(Variable.named(x).stem, []).append(x)
    listed, present = names(source), set(every)
    found = dict.fromkeys(
        x for name in listed for x in ([name] if name in present else entries.get(name, [name]))
    )
    # An entry of a template may well drop out, but a lone name that does is a slip.
    stems = {Variable.named(x).stem for x in found if x in present}
    if missing := [x for x in found if Variable.named(x).stem not in stems]:
        raise InputError(
            f"the unknown {brief(missing[0])} occurs nowhere; the names that do are "
            f"{brief(', '.join(every), 200)}"
        )
    if not found:
        raise InputError("there is no unknown to find; `prove` takes claims without any")
    if len(found) > MAX_UNKNOWNS:
        raise TooLarge(f"the program is past the limit of {MAX_UNKNOWNS:,} unknowns")
    return list(found)


def _bisected(claims: Sequence[Claim], cost: Polynomial, unknowns: frozenset[str]) -> str | None:
    lone = min(cost.variables) if len(cost.variables) == 1 else None
    needed = False
    for place, c in enumerate(claims, 1):
        factors = ([x for x in m if x in unknowns] for p in c.relation.entries for m in p.terms)
        faults = [(f"claim {place} holds the product", m, 1) for m in factors if len(m) > 1]
        held = (x for x in variables_of(c.given) if x in unknowns)
        faults += [(f"a hypothesis of claim {place} holds", [x], 0) for x in held]
        for what, product, allowed in faults:
            needed = True
            if sum(x != lone for x in product) > allowed:
                raise InputError(
                    f"{what} {'*'.join(product)}, but claims must be affine in the unknowns, and "
                    "hypotheses free of them. The one exception is an unknown that is itself the "
                    "objective, which is found by bisection"
                )
    return lone if needed else None
