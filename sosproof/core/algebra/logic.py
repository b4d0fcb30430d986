"""`or`, `and`, `not` and `implies`. Each gives one relation, in the truth values of its parts."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sosproof.core.algebra.polynomial import Polynomial, total
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import Hypothesis, Relation, Sign, compare
from sosproof.core.algebra.symbols import step
from sosproof.errors import InputError


def any_of(parts: Sequence[Hypothesis]) -> Relation:
    if len(parts) == 1:
        return _scalar(parts[0])
    return _joined("or", parts, total(map(_truth, parts)), Sign.POSITIVE)


def all_of(parts: Sequence[Hypothesis]) -> Relation:
    if len(parts) == 1:
        return _scalar(parts[0])
    parts = [q for p in map(_scalar, parts) for q in (p.parts if p.operator == "and" else [p])]
    return _joined("and", parts, total(map(_truth, parts)) - len(parts), Sign.NONNEGATIVE)


def implication(premise: Relation, conclusion: Relation) -> Relation:
    either = any_of([negation(premise), conclusion])
    return replace(either, operator="implies", parts=(premise, conclusion))


def negation(relation: Hypothesis) -> Relation:
    relation = _scalar(relation)
    p = relation.polynomial
    if p.free_indices:
        raise InputError(
            f"cannot deny {brief(relation, 60)}: it would then fail for some indices, and a "
            "relation holds for all"
        )
    text = f"not ({relation})" if p.symbols else ""
    sign = Sign.NONNEGATIVE if relation.sign is Sign.POSITIVE else Sign.POSITIVE
    return Relation(p * p if relation.sign is Sign.ZERO else -p, sign, text, "not", (), (relation,))


def connected(word: str, parts: Sequence[Relation]) -> Relation:
    """By the name of the connective."""
    if word in ("or", "and"):
        return any_of(parts) if word == "or" else all_of(parts)
    return negation(*parts) if word == "not" else implication(*parts)


def rebuilt(relation: Relation, change: Callable[[Polynomial], Polynomial]) -> Relation:
    """Made again in the same way, from changed sides."""
    if relation.parts:
        return connected(relation.operator, [rebuilt(part, change) for part in relation.parts])
    if relation.sides:
        return compare(change(relation.sides[0]), relation.operator, change(relation.sides[1]))
    return Relation(change(relation.polynomial), relation.sign)


def _truth(relation: Hypothesis) -> Polynomial:
    """1 where it holds, and otherwise 0."""
    p = _scalar(relation).polynomial
    if relation.sign is Sign.POSITIVE:
        return step(p)
    return 1 - step(-p) - step(p) if relation.sign is Sign.ZERO else 1 - step(-p)


def _scalar(relation: Hypothesis) -> Relation:
    if not isinstance(relation, Relation):
        raise InputError("a matrix inequality cannot stand under 'or', 'not' or 'implies'")
    return relation


def _joined(word: str, parts: Sequence[Hypothesis], p: Polynomial, sign: Sign) -> Relation:
    text = f" {word} ".join(f"({part})" for part in parts)
    return Relation(p, sign, text, word, parts=tuple(map(_scalar, parts)))
