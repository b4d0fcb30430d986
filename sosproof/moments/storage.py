"""Pseudoexpectations in JSON files."""

import json
from itertools import islice
from math import isfinite
from typing import Any

from flint import fmpq

from sosproof.core.algebra.division import Rules
from sosproof.core.algebra.polynomial import checked_name
from sosproof.core.algebra.terms import checked_degree
from sosproof.core.kernel.reading import MAX_DIGITS, RATIONAL
from sosproof.errors import InputError, TooLarge
from sosproof.moments.lazy import Lazy, Moments, Number

FORMAT, VERSION = "sosproof-pseudoexpectation", 1
MAX_MOMENTS, MAX_MEGABYTES = 1_000_000, 300

Cliques = tuple[frozenset[str], ...]


def to_json(moments: Moments, degree: int, rules: Rules, cliques: Cliques) -> str:
    candidates = moments.candidates() if isinstance(moments, Lazy) else moments
    listed = list(islice(candidates, MAX_MOMENTS + 1))
    if len(listed) > MAX_MOMENTS:
        raise TooLarge(
            f"the file would be past the limit of {MAX_MOMENTS:,} moments; save a marginal"
        )
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "degree": degree,
        "rules": rules,
        "cliques": [sorted(clique) for clique in cliques],
        "moments": [[m, moments[m]] for m in listed if m in moments],
    }
    return json.dumps(fields, default=str, separators=(",", ":")) + "\n"


def from_json(text: str, source: object = "the text") -> tuple[Moments, int, Rules, Cliques]:
    try:
        fields = json.loads(text)
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise InputError(f'it lacks "format": "{FORMAT}"')
        if fields["version"] != VERSION:
            raise InputError(f"its version is not the number {VERSION}")
        degree = checked_degree(fields["degree"])
        rules = {checked_name(x): (_exact(a), _exact(b)) for x, (a, b) in fields["rules"].items()}
        moments = {tuple(sorted(_names(m))): _number(value) for m, value in fields["moments"]}
        if abs(float(moments.get((), 0)) - 1) > 1e-6:
            raise InputError("Ẽ[1] is not 1")
        if len(set(map(type, moments.values()))) > 1 or max(map(len, moments)) > degree:
            raise InputError("its moments mix exact and inexact numbers, or pass its degree")
        return moments, degree, rules, tuple(frozenset(_names(c)) for c in fields["cliques"])
    except InputError as error:
        cause = str(error)
    except json.JSONDecodeError as error:
        cause = f"it is cut short, or is not JSON ({error})"
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        cause = "a field is missing or malformed"
    raise InputError(f"{source} is not a saved pseudoexpectation: {cause}")


def _names(value: Any) -> list[str]:
    if not isinstance(value, list):
        raise TypeError
    return list(map(checked_name, value))


def _exact(text: Any) -> fmpq:
    if len(text) > MAX_DIGITS or not RATIONAL.fullmatch(text):
        raise ValueError
    return fmpq(text)


def _number(value: Any) -> Number:
    if isinstance(value, str):
        return _exact(value)
    if not isfinite(value):
        raise InputError("a moment is not finite")
    return float(value)
