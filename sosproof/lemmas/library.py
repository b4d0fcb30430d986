"""Standard inequalities, each from an explicit identity and with no solver.

A vector is a list or an array of polynomials, one polynomial, or a size: 3 stands for the
variables x[0], x[1], x[2]. Sums are proved for every size, and so also take an indexed array, or
an expression in free indices. Facts are numbered as in Raghavendra and Yau, arXiv:1905.04660.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import comb, factorial, prod
from numbers import Integral

from flint import fmpq

from sosproof.core.algebra import Polynomial, Relation, fraction, product, total
from sosproof.core.algebra.polynomial import variable
from sosproof.core.algebra.printing import brief
from sosproof.core.kernel import Assume, Identity, Instance, Multiple, Step, Term, Theorem
from sosproof.core.statements.laws import gaussian
from sosproof.core.syntax import PolynomialLike, Polynomials
from sosproof.errors import InputError
from sosproof.exact.instances import whole
from sosproof.exact.terms import ONE, ZERO, squares, times
from sosproof.exact.univariate import decide
from sosproof.lemmas import symbols
from sosproof.lemmas.context import Context
from sosproof.lemmas.steps import WrongStep, checked
from sosproof.lemmas.vectors import Vectors, fixed_vectors

HUNTER = ("hunter[0]", "hunter[1]", "hunter[2]")  # variables that no parameter is likely to be


def cauchy_schwarz(x: Polynomials, y: Polynomials | None = None) -> Theorem:
    """⟨x, y⟩² <= ‖x‖²·‖y‖², by Lagrange's identity (Raghavendra and Yau, Fact 2.4).

    Parameters
    ----------
    x, y : vector or int
        A size n stands for n variables named after the argument. One size serves for both.
    """
    vectors = Vectors(Context(), 2, x=x, y=_second_vector(x, y))
    (a, b), total, other = vectors.entries, vectors.sum, vectors.other
    minors = vectors.in_pairs(squares([(fmpq(1, 2), a * other(b) - other(a) * b)]))
    return vectors.proved(total(a * b) ** 2 <= total(a * a) * total(b * b), minors)


def triangle(x: Polynomials, y: Polynomials | None = None, psi: PolynomialLike = 1) -> Theorem:
    """‖x + y‖² <= (1 + ψ)·‖x‖² + (1 + 1/ψ)·‖y‖² (Raghavendra and Yau, Fact 2.5 and Lemma 7.1).

    Parameters
    ----------
    x, y : vector or int
        A size n stands for n variables named after the argument. One size serves for both.
    psi : number, Parameter or str
        Positive. A string names a new parameter.
    """
    context = Context()
    weight = _positive(context, psi)
    inverse = context.polynomial(symbols.reciprocal(weight))
    vectors = Vectors(context, x=x, y=_second_vector(x, y))
    (a, b), total = vectors.entries, vectors.sum
    claim = total((a + b) ** 2) <= (1 + weight) * total(a * a) + (1 + inverse) * total(b * b)
    gap = a - inverse * b  # the difference is ψ·‖x − y/ψ‖²
    if not weight.degree:
        return vectors.proved(claim, vectors.each(squares([(weight.constant, gap)])))
    term = vectors.each(squares([(1, gap)], context.positive(weight).step))
    _, (multiples, _) = context.reduced(claim.polynomial - weight * total(gap * gap))
    return vectors.proved(claim, term, *multiples)


def power_triangle(a: PolynomialLike, b: PolynomialLike, k: int) -> Theorem:
    """(a + b)^2k <= 2^(2k−1)·(a^2k + b^2k), by the binomial theorem.

    Parameters
    ----------
    a, b : polynomials
    k : int
    """
    context = Context()
    p, q, k = context.polynomial(a), context.polynomial(b), whole("k", k, 1)
    n = 2 * k
    claim = (p + q) ** n <= 2 ** (n - 1) * (p**n + q**n)
    # Write a and b by their sum and difference: the odd terms cancel.
    even = ((comb(n, 2 * j), (p + q) ** (k - j) * (p - q) ** j) for j in range(1, k + 1))
    return _proved(context, claim, squares(even))


def gaussian_moment(u: Polynomials, t: int, *, sharp: bool = False) -> Theorem:
    """E⟨X, u⟩^2t <= (2t)!·‖u‖^2t for a standard Gaussian X (Raghavendra and Yau, Fact 2.6).

    Parameters
    ----------
    u : vector or int
        A size n stands for n variables named after the argument.
    t : int
    sharp : bool
        Prove the equation E⟨X, u⟩^2t = (2t−1)!!·‖u‖^2t instead.
    """
    vectors, t = Vectors(Context(), u=u), whole("t", t, 1)
    (entry,), n = vectors.entries, 2 * t
    norm = vectors.sum(entry * entry)
    # By Isserlis' theorem, the mean has a term ‖u‖^2t for each way to pair its 2t factors.
    mean, slack = gaussian(n) * norm**t, factorial(n) - gaussian(n)
    if sharp:
        return vectors.proved(mean == gaussian(n) * norm**t)
    root = norm ** (t // 2)
    term = vectors.each(squares([(slack, entry * root)])) if t % 2 else squares([(slack, root)])
    return vectors.proved(mean <= factorial(n) * norm**t, term)


def holder(
    w: Polynomials, x: Polynomials | None = None, q: int = 2, *, weighted: bool = True
) -> Theorem:
    """(Σwᵢxᵢ)^q <= (Σwᵢ)^(q−1)·Σwᵢxᵢ^q, for booleans wᵢ (Raghavendra and Yau, Fact 2.9).

    Parameters
    ----------
    w, x : vector or int
        A size n stands for n variables named after the argument. One size serves for both.
    q : int
        It must be even.
    weighted : bool
        If false, the last sum is Σxᵢ^q.
    """
    if (q := whole("q", q, 1)) % 2:
        raise InputError(f"q must be even, not {q}: at odd q it fails for negative x")
    vectors = Vectors(Context(), 2, w=w, x=_second_vector(w, x))
    (p, value), total = vectors.entries, vectors.sum
    sign, size = _boolean_bound(p, p), total(p)
    last = total(p * value**q if weighted else value**q)
    terms = (_holder_in_pairs if q & (q - 1) else _holder_by_doubling)(vectors, sign, q)
    if not weighted:
        counted = Identity(size >= 0, (vectors.each(times(1, sign)),))
        root = size ** (q // 2 - 1) * value ** (q // 2)
        terms.append(vectors.each(squares([(1, root)], counted, _boolean_bound(p, 1 - p))))
    return vectors.proved(total(p * value) ** q <= size ** (q - 1) * last, *terms)


def am_gm(x: Polynomials, *, powers: bool = False) -> Theorem:
    """Πxᵢ <= (Σxᵢ/n)ⁿ for xᵢ >= 0, by induction on n.

    Parameters
    ----------
    x : vector or int
        The sign of an entry is assumed, unless it is plainly a sum of squares.
    powers : bool
        Prove Πxᵢ <= Σxᵢⁿ/n instead. For even n that needs no hypothesis.
    """
    context = Context()
    (xs,) = fixed_vectors(context, 3, x=x)
    n, every = len(xs), product(xs)
    if powers and n % 2 == 0:
        halves = xs[: n // 2], xs[n // 2 :]
        parts = (times(fmpq(1, 2), _am_gm_powers([_square(p) for p in half])) for half in halves)
        across = squares([(fmpq(1, 2), product(halves[0]) - product(halves[1]))])
        return _proved(context, every <= total(p**n for p in xs) / n, *parts, across)
    signed = [(p, (t.step if (t := context.evident(p >= 0)) else Assume(p >= 0))) for p in xs]
    if powers:
        return checked(_am_gm_powers(signed), (), context.parameters)
    claim = every <= (total(xs) / n) ** n
    mean, terms = signed[0], []
    for k, (p, sign) in enumerate(signed[1:], 2):
        value = (mean[0] * (k - 1) + p) / k
        step = Identity(value >= 0, (times(fmpq(k - 1, k), mean[1]), times(fmpq(1, k), sign)))
        terms += _tangent_line_terms(
            mean, (value, step), k, fmpq(1), [later for _, later in signed[k:]]
        )
        mean = value, step
    return _proved(context, claim, *terms)


def cancellation(a: PolynomialLike, C: PolynomialLike) -> Theorem:
    """From a² <= C·a, that a <= C.

    Parameters
    ----------
    a : polynomial
    C : number, Parameter or str
        Positive. A string names a new parameter.
    """
    context = Context()
    p, bound = context.polynomial(a), _positive(context, C)
    # C·(C − a) = (C − a)² + (C·a − a²)
    scale = fmpq(1) if bound.degree else 1 / bound.constant
    terms = (squares([(scale, bound - p)]), times(scale, Assume(p * p <= bound * p)))
    multiplier = context.positive(bound).step if bound.degree else None
    return checked(Identity(p <= bound, terms, multiplier), (), context.parameters)


def boolean_bounds(w: PolynomialLike) -> tuple[Theorem, Theorem]:
    """From w² = w, that 0 <= w and that w <= 1.

    Parameters
    ----------
    w : polynomial
    """
    context = Context()
    p = context.polynomial(w)
    low, high = (checked(_boolean_bound(p, q), (), context.parameters) for q in (p, 1 - p))
    return low, high


def boolean_product(w: Polynomials) -> Theorem:
    """From each wᵢ² = wᵢ, that their product is boolean too.

    Parameters
    ----------
    w : vector or int
        A size n stands for n variables named after the argument.
    """
    context = Context()
    (ws,) = fixed_vectors(context, 2, w=w)
    terms = (
        Multiple(product(ws[:k]) * product(ws[k + 1 :]) ** 2, Assume(p * p == p))
        for k, p in enumerate(ws)
    )
    return _proved(context, product(ws) ** 2 == product(ws), *terms)


def nonnegative(
    p: PolynomialLike, low: PolynomialLike | None = None, high: PolynomialLike | None = None
) -> Theorem:
    """p >= 0 on an interval, by the Markov–Lukács theorem (Raghavendra and Yau, Fact 8.5).

    The proof has the degree of p.

    Parameters
    ----------
    p : polynomial
        In one variable x.
    low, high : numbers, optional
        It assumes x >= low and x <= high; or (x − low)·(high − x) >= 0 if the degree is even.

    Raises
    ------
    WrongStep
        If p is negative somewhere. The error holds such a point.
    """
    context = Context()
    f = context.polynomial(p)
    ends = [None if end is None else context.polynomial(end) for end in (low, high)]
    if len(f.variables) > 1 or any(end is not None and end.degree for end in ends):
        raise InputError("expected a polynomial in one variable, and numbers as the ends")
    x, (a, b) = variable(min(f.variables, default="x")), ends
    sides = [x - a] if a is not None else []
    sides += [b - x] if b is not None else []
    if len(sides) == 2 and total(sides).constant <= 0:
        raise InputError(f"the interval needs low < high, not {a} and {b}")
    given = [product(sides)] if len(sides) == 2 and f.degree % 2 == 0 else sides
    found = decide(f >= 0, [Assume(g >= 0) for g in given])
    if isinstance(found, dict):
        point = {name: fraction(value) for name, value in found.items()}
        raise WrongStep(f"{brief(f)} is negative at {x} = {point.get(str(x), 0)}", None, point)
    assert found is not None, "on an interval the claim is decided"
    return checked(found)


Signed = tuple[Polynomial, Step]  # a polynomial, and the proof that it is nonnegative


def _holder_by_doubling(vectors: Vectors, boolean: Step, q: int) -> list[Term]:
    """For q a power of 2: each use of Cauchy–Schwarz doubles the order of the moment."""
    w, x = vectors.entries

    def moment(k: int) -> Polynomial:
        return vectors.sum(w * x**k)

    size, terms = moment(0), list[Term]()
    for k in (2**j for j in range(q.bit_length() - 1)):
        low, high, r = moment(k), size * moment(2 * k), q // (2 * k)
        differences = squares([(fmpq(1, 2), x**k - vectors.other(x) ** k)], boolean, boolean)
        gap = Identity(high >= low**2, (vectors.in_pairs(differences),))
        sign = Identity(high >= 0, (squares([(1, low)]), times(1, gap)))
        # highʳ − low²ʳ is the gap times a geometric sum.
        for j in range(r):
            root = size ** ((q - q // k) // 2) * high ** (j // 2) * low ** (r - 1 - j)
            premises = (gap, sign) if j % 2 else (gap,)
            terms.append(squares([(1, root)], *premises))
    return terms


def _holder_in_pairs(vectors: Vectors, boolean: Step, q: int) -> list[Term]:
    """With S = Σwᵢ and m = Σwᵢxᵢ, the sums S^(k−1)·m^(q−k)·Σwᵢxᵢ^k lead from one side to the other.

    Their differences add up to Σ wᵢwⱼ·(xᵢ − xⱼ)²·h(S·xᵢ, S·xⱼ, m) over i < j, for Hunter's h.
    """
    w, a = vectors.entries
    b, size = vectors.other(a), vectors.sum(w)
    values = dict(zip(HUNTER, (size * a, size * b, vectors.sum(w * a)), strict=True))
    h = Instance(_hunter(q // 2 - 1), values)
    return [vectors.in_pairs(squares([(fmpq(1, 2), a - b)], boolean, boolean, h))]


def _hunter(d: int) -> Step:
    """Hunter's inequality: h >= 0, for the sum h of all monomials of degree 2d in three variables.

    By Vandermonde's identity, C(2d, d)·h = Σ (Σ C(α, κ)·z^α)², over |κ| <= d and then |α| = d.
    """
    z = list(map(variable, HUNTER))

    def exponents(degree: int) -> list[tuple[int, int, int]]:
        return [(i, j, degree - i - j) for i in range(degree + 1) for j in range(degree + 1 - i)]

    def monomial(alpha: Sequence[int]) -> Polynomial:
        return product(map(pow, z, alpha))

    roots = (
        total(prod(map(comb, alpha, kappa)) * monomial(alpha) for alpha in exponents(d))
        for k in range(d + 1)
        for kappa in exponents(k)
    )
    h = total(map(monomial, exponents(2 * d)))
    return Identity(h >= 0, (squares((fmpq(1, comb(2 * d, d)), root) for root in roots),))


def _am_gm_powers(xs: Sequence[Signed]) -> Step:
    """Πxᵢ <= Σxᵢⁿ/n, by induction on n."""
    step: Step = Identity(ZERO >= 0, ())
    for k in range(2, len(xs) + 1):
        last, values = xs[k - 1], [p for p, _ in xs[:k]]
        share = fmpq(1, k * (k - 1))
        terms = [term for x in xs[: k - 1] for term in _tangent_line_terms(x, last, k, share, [])]
        if k > 2:
            terms.append(times(1, step, last[1]))
        step = Identity(product(values) <= total(p**k for p in values) / k, tuple(terms))
    return step


def _tangent_line_terms(
    a: Signed, b: Signed, k: int, weight: fmpq, others: list[Step]
) -> list[Term]:
    """bᵏ − k·aᵏ⁻¹·b + (k − 1)·aᵏ = (b − a)²·Σ (j + 1)·aʲ·bᵏ⁻²⁻ʲ, times the others."""
    terms: list[Term] = []
    for j in range(k - 1):
        factors = [(a, j), (b, k - 2 - j)]
        root = product([b[0] - a[0], *(p ** (n // 2) for (p, _), n in factors)])
        odd = [sign for (_, sign), n in factors if n % 2]
        terms.append(squares([(weight * (j + 1), root)], *odd, *others))
    return terms


def _square(p: Polynomial) -> Signed:
    return p * p, Identity(p * p >= 0, (squares([(1, p)]),))


def _boolean_bound(w: Polynomial, p: Polynomial) -> Step:
    """Prove p >= 0 for p = w or 1 − w. In both cases p² − p = w² − w."""
    return Identity(p >= 0, (squares([(1, p)]), Multiple(-ONE, Assume(w * w == w))))


def _proved(context: Context, claim: Relation, *terms: Term) -> Theorem:
    return checked(Identity(claim, terms), (), context.parameters)


def _second_vector(first: object, second: object) -> object:
    """If the first vector is given by its size, the second has that size by default."""
    return first if second is None and isinstance(first, Integral) else second


def _positive(context: Context, source: object) -> Polynomial:
    """A positive number or parameter. Where its sign is not known, it is assumed."""
    p = context.polynomial(source)
    if isinstance(source, str):
        context.declare(p)
    if not p.variables <= context.parameters:
        raise InputError(f"{brief(p)} must be a number or a parameter: see `parameter`")
    if not p.degree and p.constant <= 0:
        raise InputError(f"expected a positive number, not {p}")
    if not context.evident(p > 0):
        context.add(p > 0)
    return p
