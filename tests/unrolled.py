"""Compares a theorem at fixed sizes with what the second checker makes of its statement."""

import json
from itertools import cycle, product

import independent_checker as other
import pytest

import sosproof as sos
from sosproof.core.algebra import fraction
from sosproof.lemmas import WrongStep


def plain(h):
    """As the second checker holds it."""

    def monomial(m):
        factors = (y for x in m for y in (other.component(x[1:]) if x[0] == "`" else [x]))
        return other.normal(tuple(sorted(factors)))

    rows = tuple(
        tuple(other.collect((monomial(m), fraction(c)) for m, c in p.terms.items()) for p in row)
        for row in h.rows
    )
    return h.sign if isinstance(h, sos.Relation) else f"psd {h.size}".strip(), rows


def is_false(h):
    sign, rows = h
    if other.variables(h):
        return False
    numbers = [[sum(c for _, c in p) for p in row] for row in rows]
    if sign == "=":
        return numbers != [[0]]
    return not other.semidefinite(numbers) or (sign == ">" and numbers == [[0]])


def check_at(theorem, values):
    """The sizes take these values in turn. Returns whether the hypotheses allow them."""
    claim, given = plain(theorem.conclusion), list(map(plain, theorem.hypotheses))
    sizes = dict(zip(sorted(other.meanings(other.names_in(claim, *given))), cycle(values)))
    allowed = {g for h in given for g in other.instances(h, sizes)}
    if any(map(is_false, allowed)):
        with pytest.raises(WrongStep, match="is false at these values"):
            theorem.at(sizes)
        return False
    # Free indices take the last place, the one before it, and so on.
    free = sorted(other.free(*other.entries(claim)))
    ranges = [range(sizes[size]) for size in other.sizes_of(free)]
    place = tuple(own[-1 - k % len(own)] for k, own in enumerate(ranges))
    wanted = dict(zip(product(*ranges), other.instances(claim, sizes), strict=True))[place]
    unrolled = theorem.at(sizes | {i.split(":")[0]: k for i, k in zip(free, place, strict=True)})
    file = json.loads(unrolled.certificate.to_json()) | {"version": 1}
    for step in file["steps"]:
        step.pop("name", None)
    ((hypotheses, conclusion, _, _),) = other.check(json.dumps(file)).values()
    assert conclusion == wanted
    assert hypotheses <= allowed
    if theorem.putinar:
        flat = unrolled if unrolled.putinar and unrolled.degree <= theorem.degree else None
        flat = flat or unrolled.flatten()
        assert flat.putinar
        assert flat.degree <= theorem.degree
    return True


def unrolls(theorem):
    """At 1 and at unequal sizes. Its hypotheses must allow one of them."""
    assert other.check(theorem.certificate.to_json())
    return sum(check_at(theorem, values) for values in [(1, 1), (2, 1), (3, 2)]) > 0
