"""Short inputs that ask for a great deal of work, one for each way of asking."""

from functools import reduce
from itertools import combinations, pairwise, permutations

from flint import fmpq

import sosproof as sos
from sosproof.core.algebra import product
from sosproof.core.algebra.sums.components import Component, Index
from sosproof.core.kernel import (
    Assume,
    Cases,
    Counterexample,
    DualBound,
    Evidence,
    ExactPseudoexpectation,
    Gram,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    Squares,
)
from sosproof.core.kernel.duals import WeightedPseudoexpectation
from sosproof.core.kernel.moments import Congruence, MomentBlock
from sosproof.core.kernel.steps import Summed

x, y = sos.variables("x y")
a = sos.variables([f"a{i}" for i in range(300)])
ZERO, ONE, NOTHING = 0 * x, x**0, Squares(())
UNIT = Squares(((fmpq(1), ONE),))


def citing(*steps):
    """0 >= 0, from all their hypotheses."""
    return Identity(ZERO >= 0, (Product(NOTHING, steps),))


def claiming(*terms):
    return Identity(ZERO >= 0, terms)


def long_relation(compare=lambda p: p >= 0):
    return Instance(Assume(compare(x**7)), {"x": sum(a[:10])})


def long_number(k):
    """A relation whose one coefficient has some 100,000 digits."""
    return Instance(Assume(y * x**4000 >= 0), {"x": ONE * fmpq(10**12 + k, 10**12 + k + 1)})


def doubling(times=30):
    def double(step, k):
        return citing(step, Instance(step, {"x": x + 2**k}))

    return reduce(double, range(times), Assume(x >= 0))


def squaring_degree():
    g = Assume(x**2 >= 0)
    first = Identity(x**2 >= 0, (Product(UNIT, (g,)), Product(NOTHING, (g, g))))
    return reduce(lambda step, _: Instance(step, {}, (step,)), range(60), first)


def pseudoexpectation(hypotheses, degree, moments=(), *fields):
    moments = {(): fmpq(1), **dict(moments)}
    return ExactPseudoexpectation(tuple(hypotheses), x >= 1, degree, moments, *fields)


def reduced(hypotheses, degree, moments=(), factors=()):
    return pseudoexpectation(hypotheses, degree, moments, True, factors)


def long_factor(side):
    """One long number makes every entry of the products long."""
    block = MomentBlock(None, tuple((0, ("x",) * k) for k in range(side)))
    rows = [(1,) * k for k in range(2, side + 1)]
    return reduced([x >= 0], 2 * side - 2, (), (Congruence(block, ((7**20000,), *rows)),))


def many_parts():
    part = WeightedPseudoexpectation((x >= 0,), x >= 0, 300, {})
    return DualBound(frozenset(), ZERO >= 0, (part,) * 100)


def repeated(times, rule):
    return reduce(lambda last, _: rule(last), range(times), long_relation())


INDICES = i, j, *_ = [sos.index(f"i{k}", "N") for k in range(10)]
A, u, *others = sos.indexed("A u u1 u2 u3 u4 u5 u6 u7 u8")


def pattern(places):
    """The sum of a product of entries of A, as a file may spell it: not in normal form."""
    atoms = tuple(("A", tuple(Index(str(k), "N") for k in at)) for at in places)
    return sos.Polynomial({(Component(atoms),): fmpq(1)})


def wide(exponent):
    """A power of one entry, which has 600 indices."""
    (entry,) = A[tuple(INDICES[:6] * 100)].variables
    return sos.Polynomial({(entry,) * exponent: fmpq(1)})


def nesting(start, entry, value):
    (key,) = entry.variables
    return reduce(lambda last, _: Instance(last, {key: value}), range(30), Assume(start >= 0))


def all_distinct():
    """The product of 1 − δ over all pairs of ten indices."""
    renamings = tuple({i: p, j: q} for p, q in combinations(INDICES, 2))
    premises = (Assume(sos.delta(i, j) <= 1),) * len(renamings)
    return claiming(Summed(Product(UNIT, premises), renamings=renamings))


def at_size(size, claim, hypotheses=(), point=()):
    return Counterexample(hypotheses, claim, dict(point), sizes={"N": size})


INDEXED = {
    "a complete bipartite pattern less a matching": lambda: Assume(
        pattern((p, 12 + q) for p, q in permutations(range(12), 2)) >= 0
    ),
    "a cube": lambda: Assume(pattern((p, p ^ 2**k) for p in range(64) for k in range(6)) >= 0),
    "a long cycle": lambda: Assume(pattern((k, (k + 1) % 400) for k in range(400)) >= 0),
    "a long path": lambda: Assume(pattern(pairwise(range(400))) >= 0),
    "every rotation of many indices": lambda: Assume(
        pattern([(k + s) % 40 for k in range(40)] for s in range(40)) >= 0
    ),
    "a power of an entry with many indices": lambda: Assume(wide(4000) >= 0),
    "a substitution in a high power": lambda: Instance(
        Assume(sos.sum(u[i] ** 12, i) >= 0), {min(u[i].variables): sum(v[i] for v in others)}
    ),
    "sums that nest": lambda: nesting(sos.sum(u[i], i), u[i], sos.sum(A[i, j] * u[j] ** 2, j)),
    "a matrix that squares": lambda: nesting(
        sos.sum(A[i, i], i), A[i, j], sos.sum(A[i, INDICES[2]] * A[INDICES[2], j], INDICES[2])
    ),
    "many deltas": all_distinct,
    "free indices at a large size": lambda: at_size(100_000, sos.delta(i, j) >= 0),
    "a matrix at a large size": lambda: at_size(100_000, ONE <= 0, (sos.eye("N") >> 0,)),
    "a matrix of zeros at a large size": lambda: at_size(
        100_000, ONE <= 0, (0 * sos.eye("N") >> 0,)
    ),
    "a clique at a small size": lambda: at_size(
        5,
        sos.sum(product(A[pair] for pair in combinations(INDICES, 2)), *INDICES) <= 0,
        point={f"A[{p},{q}]": fmpq(1) for p in range(5) for q in range(5)},
    ),
}

CERTIFICATES = INDEXED | {
    "one substitution": lambda: Instance(Assume(x**12 >= 0), {"x": sum(a[:12])}),
    "many substitutions": lambda: citing(*(long_relation() for _ in range(40))),
    "a square in many variables": lambda: Instance(Assume(x**3 >= 0), {"x": sum(a[:150])}),
    "a dense power": lambda: citing(
        *(Instance(Assume(x**4000 >= 0), {"x": x + k}) for k in range(1, 20))
    ),
    "doubling hypotheses": doubling,
    "a degree that squares": squaring_degree,
    "a premise to a power": lambda: claiming(Product(UNIT, (Assume(sum(a[:12]) >= 0),) * 12)),
    "a number to a power": lambda: claiming(Product(UNIT, (long_number(0),) * 500)),
    "a sum of long fractions": lambda: claiming(
        *(Product(UNIT, (long_number(2 * k),)) for k in range(60))
    ),
    "a long premise, often": lambda: claiming(*[Product(UNIT, (long_relation(),))] * 200),
    "a long equation, often": lambda: claiming(
        *[Multiple(y, long_relation(lambda p: p == 0))] * 150
    ),
    "a long discharge, often": lambda: Instance(step := long_relation(), {}, (step,) * 2000),
    "a long lemma, often": lambda: repeated(100, lambda last: Instance(last, {})),
    "nested cases": lambda: repeated(
        30, lambda last: Cases(y, ((">=", last), ("<", long_relation())))
    ),
    "a long theorem, often": lambda: dict.fromkeys(map(str, range(500)), long_relation()),
    "an empty Gram matrix": lambda: claiming(Product(Gram((ZERO,) * 3000, fmpq(1), ((),) * 3000))),
    "a Gram matrix with a long scale": lambda: claiming(
        Product(Gram(a, fmpq(3**9000, 2**9000), ((1,) * 300,)))
    ),
    "a Gram basis of long polynomials": lambda: claiming(
        Product(Gram((sum(v**e for v in a for e in (1, 500, 1000)),), fmpq(1), ((1,),)))
    ),
    "a long matrix, often": lambda: claiming(
        MatrixTerm(
            ((fmpq(1), (y, y + 1)),) * 100,
            Instance(Assume(sos.relation("[[x^7, 1], [1, x^7]] >> 0")), {"x": sum(a[:10])}),
        )
    ),
    "high powers at a point": lambda: Counterexample(
        (),
        sum(v**4096 for v in a[:60]) <= 0,
        {str(v): fmpq(10**25 + k, 10**25 - k) for k, v in enumerate(a[:60], 1)},
    ),
    "a matrix at a point": lambda: Counterexample(
        (sos.relation(f"{[[x**4000 + (i == j) for i in range(20)] for j in range(20)]} >> 0"),),
        x <= 0,
        {"x": fmpq(1001, 1000)},
    ),
    "moments of high degree": lambda: pseudoexpectation((x**2 + k >= 0 for k in range(20)), 990),
    "many moment matrices": lambda: pseudoexpectation((x**2 + k >= 0 for k in range(200)), 150),
    "many equations": lambda: pseudoexpectation((p == q for p, q in pairwise(a[:20])), 5),
    "a long moment": lambda: pseudoexpectation((), 200, {("x",) * 200: fmpq(1, 3**4000)}),
    "a wide block of booleans": lambda: reduced((v * v == v for v in a[:70]), 4),
    "many blocks of one row": lambda: reduced([sum(v * v for v in a[:40]) >= 0] * 20, 8),
    "many standard monomials": lambda: reduced((v * v == v for v in a), 4000),
    "many small blocks": lambda: reduced((v + k >= 0 for v in a[:35] for k in range(20)), 3),
    "many vanishing monomials": lambda: reduced(
        (p * q * r == 0 for p, q, r in combinations(a[:12], 3)), 600
    ),
    "a long vanishing monomial": lambda: reduced([product(a[:30]) ** 4 == 0], 200),
    "a long factor": lambda: long_factor(80),
    "many parts": many_parts,
}


def certificate(name):
    content = CERTIFICATES[name]()
    is_whole = isinstance(content, dict | Evidence)
    return sos.Certificate(content if is_whole else {"claim": content})


SUM = " + ".join("abcdefghijkl")
FORMULAS = {
    "one power": f"({SUM})^12 >= 0",
    "many powers": ", ".join([f"({SUM})^7 >= 0"] * 30),
    "many factors": f"({SUM})" * 12 + " >= 0",
    "nested signs": "-(" * 300 + f"({SUM})^7" + ")" * 300 + " >= 0",
    "nested brackets": "(" * 300 + f"({SUM})^7" + ")" * 300 + " >= 0",
    "long fractions": " + ".join(f"({k}/{k + 1})^50000" for k in range(1000, 1060)) + " >= 0",
    "long products": "(1001/1002)^40000*x" + "*(1003/1004)^40000/(1003/1004)^40000" * 30 + " >= 0",
    "a dense power": "(3*x + 1/7)^4000 + (5*x + 1/7)^4000 >= 0",
    "an inequation": f"({SUM})^6 != 0",
}

INDEXED_FORMULAS = {
    "a long product of matrices": f"tr({'@'.join('A' * 300)}) >= 0, A in R^(N*N)",
    "a product of sums of matrices": f"tr({'@'.join(['(A + B + Aᵀ)'] * 16)}) >= 0, A, B in R^(N*N)",
    "a power under a sum": f"sum[i in N](({'[i] + '.join('abcdefgh')}[i])^12) >= 0",
    "a long sum of arrays": f"‖{' + '.join('x' * 3000)}‖^2 >= 0, x in R^d",
}

HEAD = "(declare-const x Real) (declare-const y Real)"
SCRIPTS = {
    "macros that double": HEAD
    + "(define-fun f0 ((a Real)) Real a)"
    + "".join(
        f"(define-fun f{i + 1} ((a Real)) Real (+ (f{i} (* 2 a)) (f{i} (+ 1 (* 2 a)))))"
        for i in range(30)
    )
    + "(assert (> (f30 x) 0))",
    "a number that squares": f"{HEAD} (assert (let ((a (/ 3 7))) {'(let ((a (* a a))) ' * 40}"
    f"(> x a){')' * 42}",
    "a polynomial that squares": f"{HEAD} (assert (let ((a (+ x y 1))) {'(let ((a (* a a))) ' * 11}"
    f"(> a 0){')' * 13}",
    "distinct powers": f"{HEAD} (assert (let ((a (^ (+ x y 1) 60))) (distinct "
    + " ".join(f"(* {k} a)" for k in range(60))
    + ")))",
}
