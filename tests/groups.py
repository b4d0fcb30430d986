"""Small groups of signed permutations, and seeded problems that they keep.

A member is a tuple with an entry ±(j + 1) at place i if it takes x[i] to ±x[j].
"""

import random
from itertools import permutations, product
from math import prod

import sosproof as sos

GROUPS = {
    "cyclic 3": [(2, 3, 1)],
    "cyclic 5": [(2, 3, 4, 5, 1)],
    "cyclic 4, with a sign": [(2, -1, 4, -3)],
    "cyclic 6, with a sign": [(2, 3, -1)],
    "dihedral": [(2, 3, 4, 5, 1), (5, 4, 3, 2, 1)],
    "alternating": [(2, 3, 1, 4), (1, 3, 4, 2)],
    "symmetric": [(2, 1, 3, 4), (2, 3, 4, 1)],
    "wreath": [(2, 1, 3, 4), (3, 4, 1, 2)],
    "cube": [(2, 3, 1), (2, 1, 3), (-1, 2, 3)],
    "a swap": [(2, 1, 3)],
    "quaternion": [(2, -1, 4, -3), (3, -4, -1, 2)],
    "quaternion, twice": [(2, -1, 4, -3, 6, -5, 8, -7), (3, -4, -1, 2, 7, -8, -5, 6)],
}
KINDS = ("free", "ball", "box", "signs", "equations", "quadric", "inequalities", "strict", "scaled")


def members(generators):
    found = [tuple(range(1, len(generators[0]) + 1))]
    for g in found:
        products = (tuple(h[abs(k) - 1] * (k // abs(k)) for k in g) for h in generators)
        found += [h for h in dict.fromkeys(products) if h not in found]
    return found


def signed_permutations(n):
    for order, signs in product(permutations(range(1, n + 1)), product((1, -1), repeat=n)):
        yield tuple(k * sign for k, sign in zip(order, signs, strict=True))


def mapping(g):
    x = sos.vector("x", len(g))
    return {f"x[{i}]": x[abs(k) - 1] * (k // abs(k)) for i, k in enumerate(g)}


def orbit(p, generators):
    return [p.substitute(mapping(g)) for g in members(generators)]


def random_polynomial(rng, x, degree, terms):
    degrees = [degree, *(rng.randint(1, degree) for _ in range(terms - 1))]
    return sos.total(rng.choice((-3, -2, -1, 1, 2, 3)) * prod(rng.choices(x, k=d)) for d in degrees)


def problem(group, kind, seed):
    """An objective that is bounded below, hypotheses, and generators that keep both."""
    rng, generators = random.Random(f"{group} {kind} {seed}"), GROUPS[group]
    x = list(sos.vector("x", len(generators[0])))
    degree, norm = 2 if len(x) > 5 else 4, sos.total(t * t for t in x)

    def images(degree, terms):
        return orbit(random_polynomial(rng, x, degree, terms), generators)

    f = sos.total(images(degree, 4 * len(x))) / len(members(generators))
    given, has_signs = [norm <= 2], min(map(min, generators)) < 0
    match kind:
        case "free":
            f, given = f + 20 * norm ** (degree // 2), []
        case "box":
            given = [t * t <= 1 for t in x]
        case "signs":
            given = [t * t == 1 for t in x]
        case "equations":
            p = x[0] * x[1] - x[1] * x[2] if has_signs else sos.total(x) - 1
            given += [image == 0 for image in orbit(p, generators)]
        case "quadric":
            given = [norm == 2, *(p == 0 for p in orbit(x[0] * x[1] * x[2], generators))]
        case "inequalities":
            given += [p <= 1 for p in images(rng.randint(1, degree), 2) if p]
        case "strict":
            given += [p < 1 for p in images(1, 2) if p]
        case "scaled":
            shift = 0 if has_signs else 300
            units = {f"x[{i}]": (t - shift) / 50 for i, t in enumerate(x)}
            f, given = f.substitute(units), [norm.substitute(units) <= 2]
    return f, [g for g in given if g.degree <= degree], [mapping(g) for g in generators], degree
