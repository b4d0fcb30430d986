"""Sums, renamings and substitutions of indexed terms. Each result is in normal form."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, reduce
from itertools import permutations

from flint import fmpq

from sosproof.core.algebra import terms
from sosproof.core.algebra.budget import FACTOR, TERM, spend
from sosproof.core.algebra.sums import components
from sosproof.core.algebra.sums.components import Atom, Component, Index, fresh
from sosproof.core.algebra.terms import ONE, Monomial, Terms
from sosproof.errors import InputError, TooLarge

MAX_FREE = 6  # indices of one relation

Table = dict[Monomial, fmpq]


def components_in(table: Terms) -> list[Component]:
    return [name for name in terms.names(table) if type(name) is Component]


def free_indices(table: Terms) -> frozenset[Index]:
    return frozenset().union(*(component.free for component in components_in(table)))


def degree(monomial: Monomial, parameters: frozenset[str]) -> int:
    """Sizes and δ have none, and a sum has that of its summand."""
    return sum(
        x.degree_without(parameters) if isinstance(x, Component) else x not in parameters
        for x in monomial
    )


def rebuilt(m: Monomial, new: Mapping[Index, Index], over: Collection[Index] = ()) -> Monomial:
    """With its free indices renamed, and then summed over some."""
    indexed = [x for x in m if isinstance(x, Component)]
    moved = {*new, *over}
    if any(x.is_delta for x in indexed):
        moved.update(*(x.free for x in indexed))
    elif not (moved or any(x.power > 0 for x in indexed)):
        return m
    touched = [x for x in indexed if not moved.isdisjoint(x.free)]
    atoms, bound = components.opened(touched)
    others = (x for x in m if not isinstance(x, Component) or moved.isdisjoint(x.free))
    return components.summed(components.renamed(atoms, new), [*bound, *over], others)


def normal(table: Terms, new: Mapping[Index, Index] = {}, over: Collection[Index] = ()) -> Table:
    """A product needs this only for its deltas and sizes. Renaming and summing are as `rebuilt`."""
    if odd := next((i for i, j in new.items() if i.size != j.size), None):
        raise InputError(f"the index {odd} cannot be renamed to {new[odd]}, of another size")
    if len(set(over)) < len(over):
        raise InputError("the indices of a sum must be distinct")
    spend(TERM * len(table) + 5 * FACTOR * sum(map(len, table)))
    result = terms.include({}, ((rebuilt(m, new, over), c) for m, c in table.items()))
    return {m: c for m, c in result.items() if c}


def summand(component: Component, place: int, index: Index) -> Monomial:
    """What is left of a sum when one of its bound indices is made free."""
    chosen = component.bound[place]
    atoms = components.renamed(component.atoms, {chosen: index})
    return components.summed(atoms, (i for i in component.bound if i != chosen))


def substitute(table: Terms, values: Mapping[str, Terms]) -> Table:
    """Replace variables, and symbols throughout. The key of a symbol is an atom such as x[i].

    Its indices are formal, and any other free index of its value stays free.
    """
    formals: dict[str, tuple[tuple[Index, ...], Terms]] = {}
    for key in (key for key in values if isinstance(key, Component)):
        symbol, at = formal(key)
        if formals.setdefault(symbol, (at, values[key]))[0] != at:
            raise InputError(f"the symbol {symbol} is replaced twice")

    @cache
    def value(x: str) -> Terms:
        if not isinstance(x, Component):
            return values.get(x, {(x,): ONE})
        if not any(symbol in formals for symbol, _ in x.atoms):
            return {(x,): ONE}
        if x.bound:
            i = fresh(x.bound[0].size)
            return normal(reduce(terms.multiply, map(value, summand(x, 0, i))), over=[i])
        ((symbol, at),) = x.atoms
        indices, replacement = formals[symbol]
        if len(at) != len(indices):
            raise InputError(f"the symbol {symbol} has two lists of sizes")
        return normal(replacement, dict(zip(indices, at, strict=True)))

    changed = {x: value(x) for x in terms.names(table)}
    return normal(terms.substitute(table, {x: p for x, p in changed.items() if p != {(x,): ONE}}))


def formal(key: Component) -> Atom:
    if len(key.atoms) != 1 or key.bound or key.is_delta or len(key.free) < len(key.atoms[0][1]):
        raise InputError(f"only a symbol with distinct indices can be replaced, not {key.text}")
    return key.atoms[0]


def new_indices(values: Mapping[str, Terms]) -> frozenset[Index]:
    """Those that are free in the values of a substitution, and not formal."""
    own = (free_indices(p) - getattr(key, "free", frozenset()) for key, p in values.items())
    return frozenset().union(*own)


def closed(table: Terms) -> tuple[tuple[tuple[Monomial, fmpq], ...], dict[Index, Index]]:
    """The terms under a renaming that depends on no name of a free index. Also that renaming."""
    if len(free := sorted(free_indices(table), key=lambda i: i.size)) > MAX_FREE:
        raise TooLarge(f"a relation is past the limit of {MAX_FREE} free indices")
    names = [Index(f"~{k}", i.size) for k, i in enumerate(free)]
    orders = (o for o in permutations(free) if [i.size for i in o] == [i.size for i in free])
    renamings = (dict(zip(order, names, strict=True)) for order in orders)
    options = ((tuple(sorted(normal(table, new).items())), new) for new in renamings)
    return min(options, key=lambda option: option[0])


def signature(names: Iterable[str]) -> dict[str, tuple[str, ...] | None]:
    """Each symbol's list of sizes, and None for each size. No name may have two meanings."""
    found: dict[str, set[tuple[str, ...] | None]] = defaultdict(set)
    plain = []
    for x in names:
        if not isinstance(x, Component):
            plain.append(x)
            continue
        for symbol, at in x.atoms:
            found[symbol].add(tuple(i.size for i in at))
        for size in filter(None, (x.size, *(i.size for _, at in x.atoms for i in at))):
            found[size].add(None)
    found.pop(components.DELTA, None)
    for x in sorted(plain):
        stem, _, subscripts = x.partition("[")
        if stem in found or subscripts[:1].isidentifier():
            kind = "size" if None in found.get(stem, ()) else "symbol"
            raise InputError(f"the variable {x} is named like an indexed {kind}")
    if odd := sorted(name for name, meanings in found.items() if len(meanings) > 1):
        raise InputError(f"{odd[0]} has two lists of sizes, or is both a symbol and a size")
    return {name: meanings.pop() for name, meanings in found.items()}
