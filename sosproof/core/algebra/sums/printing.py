"""Indexed polynomials as text that the parser reads back.

The normal form multiplies everything out. This gathers terms under one sum again, and factors,
wherever that makes the text shorter.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from flint import fmpq

from sosproof.core.algebra import printing
from sosproof.core.algebra.factoring import factorization
from sosproof.core.algebra.polynomial import SUMS, Polynomial, product, total
from sosproof.core.algebra.sums import operations
from sosproof.core.algebra.sums.components import Component, Index
from sosproof.core.algebra.sums.tensors import named_index, named_indices, names_in, size_power
from sosproof.core.algebra.terms import Monomial, powers

MAX_GATHERED, MAX_SIZES = 400, 4  # terms, and sizes, which are tried in every order

Names = frozenset[str]  # that a bound index must not take
Summands = tuple[tuple[fmpq, str], ...]  # each a coefficient, and the text of what it multiplies


def polynomial(p: Polynomial, outer: Iterable[str] = ()) -> str:
    return _joined(_summands(p, frozenset(names_in(p)).union(outer)))


def relation(p: Polynomial, sign: str) -> str:
    """With the positive terms on each side, and then its free indices."""
    summands = _summands(p, frozenset(names_in(p)), factored=False)
    left, right = ([(s * c, text) for c, text in summands if s * c > 0] for s in (1, -1))
    if not any(text for _, text in left) and right:
        left, right, sign = right, left, sign.replace(">", "<")
    free = ", ".join(map(repr, [*sorted(operations.free_indices(p.terms)), *_idle_indices(p)]))
    return f"{_joined(left)} {sign} {_joined(right)}" + (f" for all {free}" if free else "")


def _idle_indices(p: Polynomial) -> list[Index]:
    """One for each size that no index shows. In N^2 >= N, it would pass for a real variable."""
    parts = operations.components_in(p.terms)
    shown = {i.size for x in parts for i in (*x.free, *x.bound)}
    return named_indices(sorted({x.size for x in parts if x.size} - shown), names_in(p))


def matrix(entry: Polynomial, axes: tuple[Index, Index]) -> str:
    row = named_index(axes[0].size, taken := names_in(entry))
    column = named_index(row.size, taken | {row.name})
    text = polynomial(entry.renamed({axes[0]: row, axes[1]: column}), [row.name, column.name])
    return f"matrix[{row}, {column}]({text})"


def vector(entry: Polynomial, axis: Index) -> str:
    k = named_index(axis.size, names_in(entry))
    return f"vector[{k}]({polynomial(entry.renamed({axis: k}), [k.name])})"


def product_text(m: Monomial) -> str:
    return _product(m, frozenset(names_in(Polynomial.monomial(m))))


def binder(index: Index, is_mean: bool) -> str:
    return f"{'mean' if is_mean else 'sum'}[{index}]"


def _joined(summands: Sequence[tuple[fmpq, str]]) -> str:
    pieces = []
    for c, text in sorted(summands, key=lambda summand: summand[0] < 0):
        size = printing.number(abs(c))
        scaled = text if abs(c) == 1 else size + (text[1:] if text[:1] == "1" else f"*{text}")
        pieces += ["-" if c < 0 else "+", scaled if text else size]
    return pieces[0].strip("+") + " ".join(pieces[1:]) if pieces else "0"


@lru_cache(maxsize=1 << 12)
def _summands(p: Polynomial, taken: Names, factored: bool = True) -> Summands:
    options = [tuple((p.terms[m], _product(m, taken)) for m in printing.ordered(p.terms))]
    if 1 < len(p.terms) <= MAX_GATHERED:
        options += _gathered(p, taken)
        unit, factors = _factors(p)
        if factors.total() > 1 and (factored or len(p.terms) > 3):
            options.append(((unit, _times(factors, taken)),))
    return min(options, key=lambda summands: len(_joined(summands)))


def _factors(p: Polynomial) -> tuple[fmpq, Counter[Polynomial]]:
    """With the signs that people choose: 1 − ε, and not ε − 1."""
    unit, found = factorization(p)
    factors = Counter[Polynomial]()
    for f, k in found.items():
        side = -1 if (f.constant if len(f.terms) == 2 else 0) < 0 else 1
        factors[f * side], unit = k, unit * side**k
    return unit, factors


def _times(factors: Counter[Polynomial], taken: Names, more: Sequence[str] = ()) -> str:
    plain = product(f**k for f, k in factors.items() if len(f.terms) == 1)
    texts = []
    for f, k in sorted(
        factors.items(), key=lambda pair: (len(pair[0].terms), sorted(pair[0].terms))
    ):
        if len(f.terms) > 1:
            summands = _summands(f, taken)
            is_whole = len(summands) == 1 == summands[0][0] and _is_one_sum(summands[0][1])
            text = _joined(summands) if is_whole else f"({_joined(summands)})"
            texts.append(f"{text}^{k}" if k > 1 else text)
    return _product(min(plain.terms), taken, [*texts, *more])


def _is_one_sum(text: str) -> bool:
    depth, ends = 0, 0
    for character in text:
        depth += (character == "(") - (character == ")")
        ends += character == ")" and not depth
    return text.startswith(("sum[", "mean[")) and text.endswith(")") and ends == 1


def _gathered(p: Polynomial, taken: Names) -> Iterator[Summands]:
    """For each size, the terms with just one sum over it go under a single sum."""
    sizes = sorted({i.size for x in operations.components_in(p.terms) for i in x.bound})
    for size in sizes if len(sizes) <= MAX_SIZES else ():
        index, inside, rest = named_index(size, taken), [], {}
        for m, c in p.terms.items():
            sums = [
                x for x in m if isinstance(x, Component) and any(i.size == size for i in x.bound)
            ]
            places = [k for x in sums for k, i in enumerate(x.bound) if i.size == size]
            if len(sums) == 1 and (len(places) == 1 or not places[0]):
                others = Polynomial({tuple(x for x in m if x != sums[0]): c}, SUMS)
                inside.append(
                    others * Polynomial.monomial(operations.summand(sums[0], places[0], index))
                )
            else:
                rest[m] = c
        if inside[1:]:
            yield (_sum(body := total(inside), index, taken), *_summands(Polynomial(rest), taken))
            # A term with the factors that they all have may be the mean of a constant.
            shared = frozenset.intersection(*map(frozenset, body.terms))
            shared = frozenset(x for x in shared if not getattr(x, "size", ""))
            if shared and (more := Polynomial({m: c for m, c in rest.items() if shared <= set(m)})):
                wider = _sum(body + more * size_power({size: -1}), index, taken)
                yield (wider, *_summands(Polynomial(rest) - more, taken))


def _sum(body: Polynomial, index: Index, taken: Names) -> tuple[fmpq, str]:
    """What does not depend on the index stands outside."""
    unit, factors = _factors(body)
    outside = Counter(
        {f: k for f, k in factors.items() if index not in operations.free_indices(f.terms)}
    )
    inverse = size_power({index.size: -1})
    is_mean = inverse in outside
    summands = _summands(
        product(f**k for f, k in (factors - outside).items()), taken | {index.name}
    )
    if len(summands) == 1:
        unit, summands = unit * summands[0][0], ((fmpq(1), summands[0][1]),)
    text = f"{binder(index, is_mean)}({_joined(summands)})"
    return unit, _times(outside - Counter([inverse]), taken, [text])


def _product(m: Monomial, taken: Names, more: Sequence[str] = ()) -> str:
    """A sum whose sizes all divide the term is written as a mean."""
    inverses = Counter(x.size for x in m if isinstance(x, Component) and x.power < 0)
    plain = tuple(x for x in m if not isinstance(x, Component))
    texts, sums = [printing.monomial(plain)] if plain else [], list[str]()
    for x, k in powers(m):
        if not isinstance(x, Component) or x.power < 0:
            continue
        if x.bound:
            own = Counter(i.size for i in x.bound)
            means = {size: n for size, n in own.items() if inverses[size] >= k * n}
            inverses -= Counter({size: k * n for size, n in means.items()})
            index = named_index(x.bound[0].size, taken)
            is_mean = index.size in means
            inner = {size: is_mean * (size == index.size) - n for size, n in means.items()}
            body = Polynomial.monomial(operations.summand(x, 0, index)) * size_power(inner)
            text = f"{binder(index, is_mean)}({_product(min(body.terms), taken | {index.name})})"
        else:
            text = x.size or f"{x.atoms[0][0]}[{','.join(i.name for i in x.atoms[0][1])}]"
        (sums if x.bound else texts).append(f"{text}^{k}" if k > 1 else text)
    below = "".join(f"/{size}^{k}" if k > 1 else f"/{size}" for size, k in inverses.items())
    above = "*".join([*texts, *more, *sums])
    return (above or "1") + below if above or below else ""
