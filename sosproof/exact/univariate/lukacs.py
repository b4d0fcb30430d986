"""Exact Markov–Lukács decompositions of a polynomial that is positive on an interval.

Subtract a small positive perturbation, and write the rest as two squares by way of its complex
roots. Round those squares; the perturbation absorbs the rounding error. With u = x − low and
v = high − x, the result has a sum of squares for each of 1, u, v and u·v.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil, floor

from flint import acb, acb_poly, arb, arb_poly, ctx, fmpq, fmpq_poly

from sosproof.core.algebra.numbers import log2
from sosproof.core.algebra.terms import require_room
from sosproof.core.algebra.univariate import X
from sosproof.exact.univariate.coefficients import End, newton_polygon
from sosproof.exact.univariate.newton import Evaluator
from sosproof.exact.univariate.roots import Roots

Factor = frozenset[str]  # which of u and v multiply a square
Decomposition = dict[Factor, list[tuple[fmpq, fmpq_poly]]]

PLAIN, U, V, UV = map(frozenset[str], ("", "u", "v", "uv"))
SHORT_BITS = 16


def factors(low: End, high: End) -> dict[Factor, fmpq_poly]:
    """Those of 1, u, v and u·v that exist, given which ends are finite."""
    found = {PLAIN: X**0}
    if low is not None:
        found[U] = X - low
    if high is not None:
        found |= {key | V: g * (high - X) for key, g in found.items()}
    return found


def decompose(f: fmpq_poly, low: End, high: End) -> Decomposition | None:
    """The squares, one of them a positive constant. None unless f > 0 on the closed interval."""
    available = factors(low, high)
    if (found := _binomial_squares(f, available)) is not None:
        return found
    if not _has_positive_ends(f, low, high) or _has_root_inside(roots := Roots.of(f), low, high):
        return None
    sizes = newton_polygon(f)
    powers = [fmpq(2) ** floor(size) for size in sizes]
    perturbation = fmpq_poly([0 if k % 2 else power for k, power in enumerate(powers)])
    if (n := f.degree()) % 2:
        perturbation += available[V if low is None else U] * X ** (n - 1) * powers[n]
    least = _bits_to_shrink(f, perturbation, roots, low, high)
    for extra in _doubling(1, f):
        g = f - perturbation / 2 ** (least + extra)
        if g.degree() == n and g.gcd(g.derivative()) == 1 and _has_positive_ends(g, low, high):
            lowered = Roots(g, roots)
            if not _has_root_inside(lowered, low, high):
                break
    for bits in _doubling(least + extra + n.bit_length() + n // 8, f):
        squares = [
            (key, _rounded(p, sizes, bits, available[key]))
            for key, p in _two_squares(lowered, low, high, bits + n * len(available) // 2 + 64)
        ]
        rest = f - sum((available[key] * p * p for key, p in squares), fmpq_poly())
        if (found := _binomial_squares(rest, available)) is not None:
            for key, p in reversed(squares):
                found[key].insert(0, (fmpq(1), p))
            break
    return found


def _has_positive_ends(f: fmpq_poly, low: End, high: End) -> bool:
    lead = f.leading_coefficient()
    left = lead * (-1) ** f.degree() if low is None else f(low)
    return bool(left > 0 and (lead if high is None else f(high)) > 0)


def _has_root_inside(roots: Roots, low: End, high: End) -> bool:
    return len({roots.f(_clipped(x, low, high)) > 0 for x in roots.separators}) > 1


def _clipped(x: fmpq, low: End, high: End) -> fmpq:
    return low if low is not None and x < low else high if high is not None and x > high else x


def _bits_to_shrink(
    f: fmpq_poly, perturbation: fmpq_poly, roots: Roots, low: End, high: End
) -> int:
    """How often to halve the perturbation to stay below f, estimated near the roots of f."""
    places = {z.real.mid().fmpq() for z in roots.isolated}
    places |= {sign * abs(z).mid().fmpq() for z in roots.isolated[::4] for sign in (1, -1)}
    places = {_clipped(x, low, high) for x in places} | {x for x in (low, high) if x is not None}
    above, below = Evaluator(f), Evaluator(perturbation)
    with ctx.workprec(64 + max(x.height_bits() for x in places)):
        ratios = [(below(acb(x).mid(), 8) / above(acb(x).mid(), 8)).real.mid() for x in places]
    return ceil(log2(max(fmpq(1), *(ratio.fmpq() for ratio in ratios))))


def _doubling(bits: int, f: fmpq_poly) -> Iterator[int]:
    """More and more bits, until the proof would be past the size limits."""
    while True:
        require_room(f.degree(), 0, bits)
        yield bits
        bits *= 2


def _two_squares(roots: Roots, low: End, high: End, bits: int) -> list[tuple[Factor, arb_poly]]:
    """Real A and B with f ≈ g·A² + h·B², where g and h are among 1, u, v and u·v."""
    f, zs = roots.f, roots.to(bits)
    with ctx.workprec(bits):
        if low is not None and high is not None:
            return _on_interval(f, zs, low, high)
        scale = arb(abs(f.leading_coefficient())).sqrt()
        if low is None and high is None:
            upper = acb_poly.from_roots([z for z in zs if z.imag.mid() > 0]).coeffs()
            parts = [z.real for z in upper], [z.imag for z in upper]
            return [(PLAIN, arb_poly(part) * scale) for part in parts]
        key = V if low is None else U
        t = arb_poly(factors(low, high)[key].coeffs())
        a, b = _on_half_line([t(z) for z in zs])
        return [(PLAIN, a(t) * scale), (key, b(t) * scale)]


def _on_interval(
    f: fmpq_poly, roots: list[acb], low: fmpq, high: fmpq
) -> list[tuple[Factor, arb_poly]]:
    """t = v/u takes the interval to a half-line, where (1 + t)ⁿ·f leads with f(low)·tⁿ."""
    a, b = _on_half_line([(high - z) / (z - low) for z in roots])
    half, odd = divmod(f.degree(), 2)
    share = arb_poly([-low / (high - low), 1 / (high - low)])  # 1/(1 + t)

    def cleared(p: arb_poly, degree: int, key: Factor) -> tuple[Factor, arb_poly]:
        shifted = p(arb_poly([-1, 1]))
        reverse = arb_poly([shifted[k] for k in range(degree, -1, -1)])
        return key, reverse(share) * arb(f(low) / (high - low) ** len(key)).sqrt()

    if odd:
        return [cleared(a, half, U), cleared(b, half, V)]
    return [cleared(a, half, PLAIN), cleared(b, half - 1, UV)]


def _on_half_line(roots: list[acb]) -> tuple[arb_poly, arb_poly]:
    """A and B with Π(t − r) = A² + t·B², for roots r off the half-line t >= 0.

    H(y) = Π(y + √−r) is real, and H(y)·H(−y) is that product at t = −y².
    """
    h = [z.real for z in acb_poly.from_roots([-(-r.mid()).sqrt() for r in roots]).coeffs()]
    minus = arb_poly([0, -1])
    return arb_poly(h[::2])(minus), arb_poly(h[1::2])(minus)


def _rounded(p: arb_poly, sizes: list[float], bits: int, factor: fmpq_poly) -> fmpq_poly:
    """Round each coefficient to `bits` bits, relative to the matching coefficient of f."""
    coefficients = []
    for k, c in enumerate(p.coeffs()):
        step = fmpq(2) ** (floor(sizes[2 * k + factor.degree()] / 2) - bits)
        coefficients.append((c.mid().fmpq() / step + fmpq(1, 2)).floor() * step)
    return fmpq_poly(coefficients)


def _binomial_squares(f: fmpq_poly, available: dict[Factor, fmpq_poly]) -> Decomposition | None:
    """Cancel terms from the top with binomial squares. None unless a positive constant is left."""
    found: Decomposition = defaultdict(list)
    rest = f.coeffs()
    for k in range(f.degree(), 0, -1):
        if not (c := rest[k]):
            continue
        fitting = (
            (key, g)
            for key, g in available.items()
            if g.degree() % 2 == k % 2 and g.leading_coefficient() * c > 0
        )
        if (choice := next(fitting, None)) is None:
            return None
        key, g = choice
        half = (k - g.degree()) // 2
        below = rest[k - 1]
        if key == PLAIN and below and (X if below > 0 else -X) not in available.values():
            # A power of two as the weight keeps the numbers from growing down the list.
            weight = c if c.height_bits() <= SHORT_BITS else fmpq(2) ** floor(log2(c) - 0.001)
            found[key].append((weight, (X + below / (2 * weight)).left_shift(half - 1)))
            rest[k - 1], rest[k - 2] = fmpq(), rest[k - 2] - below**2 / (4 * weight)
            c -= weight
        found[key].append((abs(c), X**half))
        for j in range(g.degree()):
            rest[2 * half + j] -= abs(c) * g[j]
    if not rest or rest[0] <= 0:
        return None
    found[PLAIN].append((rest[0], X**0))
    return found
