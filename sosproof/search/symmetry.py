"""Reads a group that a user gives by its generators, and checks that it keeps the problem."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, variables_of
from sosproof.core.algebra.printing import brief
from sosproof.core.syntax import is_list, polynomial
from sosproof.errors import InputError
from sosproof.exact.permutations import Permutation

SymmetryLike = bool | Mapping[Any, Any] | Iterable[Any]

EXAMPLE = 'generators such as [{"x": "y", "y": "-x"}] or [(v, np.roll(v, 1))]'


def read_symmetry(
    symmetry: SymmetryLike,
    goals: Sequence[Polynomial],
    given: Sequence[Hypothesis],
    others: Sequence[Polynomial] = (),
) -> bool | tuple[Permutation, ...]:
    """Each generator must fix each goal, and permute the hypotheses.

    It may also move the variables of `others`, which are in other claims of the same problem.
    """
    if isinstance(symmetry, bool):
        return symmetry
    if not (isinstance(symmetry, Mapping) or is_list(symmetry)):
        raise InputError(f"symmetry takes True, False or {EXAMPLE}, not {brief(repr(symmetry))}")
    polynomials = [*goals, *(p for g in given for p in g.entries)]
    if any(p.is_indexed or p.symbols for p in polynomials) or not all(
        isinstance(g, Relation) for g in given
    ):
        raise InputError("generators are for plain polynomials, with no matrix inequality")
    names = set(variables_of([*polynomials, *others]))
    listed = [symmetry] if isinstance(symmetry, Mapping) else symmetry
    generators = tuple(_generator(each, names) for each in listed)
    for number, generator in enumerate(generators, 1):
        changed = next((p for p in goals if not generator(p).same(p)), None)
        if (odd := changed or generator.unmatched(given)) is not None:
            raise InputError(f"generator {number} is no symmetry: it does not keep {brief(odd)}")
    return generators


def _generator(value: Any, names: set[str]) -> Permutation:
    if not (isinstance(value, Mapping) or (isinstance(value, tuple | list) and len(value) == 2)):
        raise InputError(f"symmetry takes {EXAMPLE}, not {brief(repr(value))}")
    moves: dict[str, tuple[str, int]] = {}
    for old, new in value.items() if isinstance(value, Mapping) else [value]:
        if len(sources := list(_signed(old, names))) != len(images := list(_signed(new, names))):
            raise InputError(f"a generator has {len(sources)} variables but {len(images)} images")
        for (x, before), (y, after) in zip(sources, images, strict=True):
            if moves.setdefault(x, (y, before * after)) != (y, before * after):
                raise InputError(f"a generator gives {brief(x)} two images")
    if missed := moves.keys() - {y for y, _ in moves.values()}:
        raise InputError(f"a generator is no permutation: nothing goes to {brief(min(missed))}")
    return Permutation.of((x, y, sign) for x, (y, sign) in moves.items())


def _signed(value: Any, names: set[str]) -> Iterator[tuple[str, int]]:
    if is_list(value):
        yield from (pair for entry in value for pair in _signed(entry, names))
        return
    match list(polynomial(value).terms.items()):
        case [((x,), c)] if abs(c) == 1 and x in names:
            yield x, int(c)
        case _:
            raise InputError(f"{brief(value)} is not a variable of the problem, or its negative")
