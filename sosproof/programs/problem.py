"""Reads a program, and makes sure that it is one that can be solved."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from flint import fmpq

from sosproof.algebra import (
    Hypothesis,
    MatrixInequality,
    Monomial,
    Polynomial,
    Relation,
    variables_of,
)
from sosproof.algebra.printing import brief
from sosproof.errors import InputError, TooLarge
from sosproof.programs.templates import MAX_UNKNOWNS, names
from sosproof.shown import Shown
from sosproof.syntax import Reader

# Inside a problem every unknown's name starts with this, which no user's name can hold. So an
# unknown is known by its name alone, and never clashes with the vector of a matrix claim.
MARK = "`"


@dataclass(frozen=True, eq=False)
class Local(Shown):
    """What `claim` returns. It is read with the rest of a program, so that assumptions carry."""

    claims: object
    given: object


def claim(claims: object, given: object = ()) -> Local:
    """Claims for `find` that need hold only where their own hypotheses do."""
    return Local(claims, given)


@dataclass(frozen=True)
class Claim:
    relation: Relation
    given: tuple[Hypothesis, ...]
    vector: frozenset[str]  # the v of a matrix claim, which is stated as vᵀGv >= 0

    def substitute(self, values: Mapping[str, object]) -> Claim:
        given = (g.substitute(values) if unknowns_in([g]) else g for g in self.given)
        return Claim(self.relation.substitute(values), tuple(given), self.vector)


@dataclass(frozen=True)
class Problem:
    claims: tuple[Claim, ...]
    unknowns: tuple[str, ...]
    cost: Polynomial  # to be minimised
    bisected: str | None = None  # the one unknown that must be fixed for the rest to be affine

    def fixed(self, values: Mapping[str, fmpq]) -> Problem:
        claims = tuple(c.substitute(values) for c in self.claims) if values else self.claims
        return replace(self, claims=claims, cost=self.cost.substitute(values), bisected=None)


def read(claims: object, given: object, unknowns: object, objective: object) -> Problem:
    """`objective` becomes the cost as it is; the caller minds its sign."""
    reader = Reader()
    try:
        pairs = list(_flatten(reader, claims, reader.relations(() if given is None else given)))
    except RecursionError:
        raise TooLarge("the claims are nested too deeply") from None
    if not pairs:
        raise InputError("there is no claim")
    cost = reader.polynomial(objective)
    every = variables_of([cost, *(r for relation, own in pairs for r in (relation, *own))])
    marked = {x: MARK + x for x in _unknowns(unknowns, every)}
    if cost.degree > 1 or not cost.variables <= marked.keys():
        raise InputError(
            f"the objective must be linear in the unknowns and hold nothing else, but it is "
            f"{brief(cost)}. Bound it by a new unknown t in a claim, and optimise t"
        )
    # A hypothesis on unknowns alone can only be meant as a constraint on them.
    hypotheses = dict.fromkeys([*(g for _, own in pairs for g in own), *reader.assumptions])
    constraints = [g for g in hypotheses if g.variables and g.variables <= marked.keys()]
    taken, result = set(every) - marked.keys(), []
    for relation, own in [*pairs, *((g, []) for g in constraints)]:
        relation = _renamed(relation, marked)
        stated = relation if isinstance(relation, Relation) else relation.as_claim(taken)
        known = [_renamed(g, marked) for g in dict.fromkeys([*own, *reader.assumptions])]
        result.append(Claim(stated, _linked(stated, known), stated.variables - relation.variables))
    cost = _rename(cost, marked)
    return Problem(tuple(result), tuple(marked.values()), cost, _bisected(result, cost))


def unknown(marked: str) -> Polynomial:
    return Polynomial.monomial((marked,))


def unknowns_in(things: Iterable[Hypothesis | Polynomial]) -> list[str]:
    return [x for x in variables_of(things) if x.startswith(MARK)]


def split(q: Polynomial) -> dict[str, Polynomial]:
    """What each unknown multiplies in a polynomial that is affine in them, and "" the rest."""
    columns: dict[str, dict[Monomial, fmpq]] = {"": {}}
    for m, c in q.terms.items():
        held = _held(m)
        columns.setdefault("".join(m[held]), {})[m[: held.start] + m[held.stop :]] = c
    return {name: Polynomial(terms) for name, terms in columns.items()}


def _rename(p: Polynomial, new: Mapping[str, str]) -> Polynomial:
    """Many times quicker than a substitution."""
    return Polynomial({tuple(sorted(map(new.get, m, m))): c for m, c in p.terms.items()})


def _renamed(relation: Hypothesis, new: Mapping[str, str]) -> Hypothesis:
    rows = tuple(tuple(_rename(p, new) for p in row) for row in relation.rows)
    if isinstance(relation, Relation):
        return Relation(rows[0][0], relation.sign)
    return MatrixInequality(rows)


def _held(monomial: Monomial) -> slice:
    """Where its unknowns are. It is sorted, so they stand together."""
    return slice(bisect_left(monomial, MARK), bisect_left(monomial, chr(ord(MARK) + 1)))


def _flatten(
    reader: Reader, source: object, given: list[Hypothesis]
) -> Iterator[tuple[Hypothesis, list[Hypothesis]]]:
    if isinstance(source, Local):
        own = reader.relations(() if source.given is None else source.given)
        yield from _flatten(reader, source.claims, given + own)
    elif isinstance(source, list | tuple | Iterator | Mapping):
        for part in source.values() if isinstance(source, Mapping) else source:
            yield from _flatten(reader, part, given)
    else:
        yield from ((relation, given) for relation in reader.relations(source))


def _unknowns(source: object, every: Sequence[str]) -> list[str]:
    """The name of an array or a template stands for all of its entries."""
    entries: dict[str, list[str]] = {}
    for x in every:
        entries.setdefault(x.partition("[")[0], []).append(x)
    listed, present = names(source), set(every)
    found = dict.fromkeys(
        x for name in listed for x in ([name] if name in present else entries.get(name, [name]))
    )
    # An entry of a template may well drop out, but a lone name that does is a slip.
    stems = {x.partition("[")[0] for x in found if x in present}
    if missing := [x for x in found if x.partition("[")[0] not in stems]:
        raise InputError(
            f"the unknown {brief(missing[0])} occurs nowhere; the names that do are "
            f"{brief(', '.join(every), 200)}"
        )
    if not found:
        raise InputError("there is no unknown to find; `prove` takes claims without any")
    if len(found) > MAX_UNKNOWNS:
        raise TooLarge(f"the program is past the limit of {MAX_UNKNOWNS:,} unknowns")
    return list(found)


def _linked(relation: Relation, given: list[Hypothesis]) -> tuple[Hypothesis, ...]:
    """The hypotheses that share a variable with the claim, directly or through each other."""
    reached = {x for x in relation.variables if not x.startswith(MARK)}
    while True:
        linked = tuple(g for g in given if not reached.isdisjoint(g.variables))
        wider = {x for x in variables_of(linked) if not x.startswith(MARK)}
        if wider <= reached:
            return linked
        reached |= wider


def _bisected(claims: Sequence[Claim], cost: Polynomial) -> str | None:
    lone = next(iter(cost.variables)) if len(cost.variables) == 1 else None
    needed = False
    for place, c in enumerate(claims, 1):
        factors = (m[_held(m)] for m in c.relation.polynomial.terms)
        faults = [(f"claim {place} holds the product", m, 1) for m in factors if len(m) > 1]
        faults += [(f"a hypothesis of claim {place} holds", (x,), 0) for x in unknowns_in(c.given)]
        for what, unknowns, allowed in faults:
            needed = True
            if sum(x != lone for x in unknowns) > allowed:
                raise InputError(
                    f"{what} {'*'.join(x[1:] for x in unknowns)}, but claims must be affine in "
                    "the unknowns, and hypotheses free of them. The one exception is an unknown "
                    "that is itself the objective, which is found by bisection"
                )
    return lone if needed else None
