"""`or`, `and` and `not`. Each gives one relation, in the truth values of its parts."""

from collections.abc import Sequence

from sosproof.core.algebra.polynomial import Polynomial, total
from sosproof.core.algebra.relation import Hypothesis, Relation, Sign
from sosproof.core.algebra.symbols import step
from sosproof.errors import InputError


def any_of(parts: Sequence[Hypothesis]) -> Relation:
    if len(parts) == 1:
        return _scalar(parts[0])
    return Relation(total(map(_truth, parts)), Sign.POSITIVE, _joined("or", parts))


def all_of(parts: Sequence[Hypothesis]) -> Relation:
    if len(parts) == 1:
        return _scalar(parts[0])
    return Relation(total(map(_truth, parts)) - len(parts), Sign.NONNEGATIVE, _joined("and", parts))


def negation(relation: Hypothesis) -> Relation:
    p = _scalar(relation).polynomial
    text = f"not ({relation})" if p.symbols else ""
    if relation.sign is Sign.ZERO:
        return Relation(p * p, Sign.POSITIVE, text)
    return Relation(-p, Sign.NONNEGATIVE if relation.sign is Sign.POSITIVE else Sign.POSITIVE, text)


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


def _joined(word: str, parts: Sequence[Hypothesis]) -> str:
    return f" {word} ".join(f"({part})" for part in parts)
