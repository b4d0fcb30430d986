"""Seeded random derivations with indexed sums, built from the kernel's own steps."""

import random

from flint import fmpq

import sosproof as sos
from sosproof.core.algebra import Relation, Sign, compare, product, total
from sosproof.core.algebra.relation import matrix_axes
from sosproof.core.algebra.sums.tensors import atom, size_power, summed, symbols_in
from sosproof.core.kernel import (
    Assume,
    Cases,
    Gram,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    Squares,
    derive,
)
from sosproof.core.kernel.steps import Summed

SHAPES = {"x": "N", "y": "N", "v": "d", "A": "NN", "X": "Nd"}
INDICES = {"N": [sos.index(i, "N") for i in "ij"], "d": [sos.index(k, "d") for k in "kl"]}
EVERY = INDICES["N"] + INDICES["d"]
ZERO, ONE = sos.polynomial(0), sos.polynomial(1)
UNIT = Squares(((fmpq(1), ONE),))
MAX_TERMS, MAX_DEGREE = 8, 5  # of a relation that a later step may use


def some(rng, items, chance=0.5):
    return [item for item in items if rng.random() < chance]


def factor(rng):
    roll = rng.random()
    if roll < 0.15:
        return sos.polynomial(rng.choice("st"))
    if roll < 0.27:
        return sos.delta(*INDICES[rng.choice("NNd")])
    if roll < 0.35:
        return size_power({rng.choice("Nd"): rng.choice([-1, 1])})
    symbol = rng.choice(list(SHAPES))
    return atom(symbol, [rng.choice(INDICES[size]) for size in SHAPES[symbol]])


def expression(rng, free=EVERY):
    """It has no other free indices than these."""

    def monomial():
        p = product(factor(rng) for _ in range(rng.choice([0, 1, 1, 1, 2])))
        bound = [i for i in sorted(p.free_indices) if i not in free or rng.random() < 0.25]
        return summed(p, bound) * rng.choice([1, -1, 2, fmpq(1, 2)])

    return total(monomial() for _ in range(rng.choice([1, 2]))) or ONE


def shuffled(rng, relation):
    """The same relation, under other names."""
    if not isinstance(relation, Relation):
        return relation
    new = {i: j for own in some(rng, INDICES.values()) for i, j in (own, own[::-1])}
    return Relation(relation.polynomial.renamed(new), relation.sign)


class Derivation:
    """Each rule makes a step from the last one. Its `features` say what it has used."""

    def __init__(self, seed):
        self.rng, self.features = random.Random(seed), set()
        self.parameters = set(some(self.rng, ["X", "t"], 0.3))
        self.proved = {}
        self.theorem = self.checked(self.assumption())
        rules = [self.identity, self.instance] * 3 + [self.multiplier, self.cases, self.equation]
        for rule in [self.identity, *self.rng.choices(rules, k=self.rng.randint(1, 3))]:
            before = set(self.features)
            theorem = self.checked(rule(self.theorem))
            relations = (theorem.conclusion, *theorem.hypotheses)
            if all(
                len(p.terms) <= MAX_TERMS and p.degree <= MAX_DEGREE and len(p.free_indices) <= 3
                for r in relations
                for p in r.entries
            ):
                self.theorem = theorem
            else:
                self.features = before

    def checked(self, step):
        self.proved |= derive([step], self.parameters, self.proved.values())
        return self.proved[step]

    def note(self, feature, is_used=True):
        if is_used:
            self.features.add(feature)

    def assumption(self, sign=None):
        sign = sign or self.rng.choice([*Sign, Sign.NONNEGATIVE])
        p = expression(self.rng)
        return Assume(Relation(p + (0 if symbols_in(p) else sos.polynomial("s")), sign))

    def renaming(self, p):
        rng = self.rng
        new = {i: rng.choice(INDICES[i.size]) for i in some(rng, sorted(p.free_indices))}
        self.note("merging", len({new.get(i, i) for i in p.free_indices}) < len(p.free_indices))
        return new

    def wrapped(self, term, value, renamings=(), kept=()):
        """The term, summed and weighted, and its value."""
        over = some(self.rng, [i for i in EVERY if i not in kept], 0.4)
        sizes = {size: self.rng.choice([-2, -1, 1]) for size in some(self.rng, "Nd", 0.2)}
        self.note("sizes", sizes)
        self.note("sum", over)
        self.note("delta", any("delta" in x for x in value.variables))
        value = summed(value, over) * size_power(sizes)
        return Summed(term, tuple(over), tuple(renamings), sizes), value

    def sigma(self):
        rng = self.rng
        if rng.random() < 0.5:
            return UNIT
        if rng.random() < 0.7:
            return Squares(((fmpq(rng.randint(1, 3), 2), expression(rng)),))
        self.note("Gram")
        remainder = ((0, 0, fmpq(1)), (0, 1, fmpq(-1, 2)), (1, 1, fmpq(1)))
        return Gram((factor(rng), factor(rng)), fmpq(1, 3), ((1, -2),), remainder)

    def product(self, sigma, steps, kept=()):
        gs = [self.checked(step).conclusion.polynomial for step in steps]
        renamings = list(map(self.renaming, gs))
        factors = (g.renamed(new) for g, new in zip(gs, renamings, strict=True))
        value = product([sigma.expand().normal(), *factors])
        return self.wrapped(Product(sigma, tuple(steps)), value, renamings, kept)

    def multiple(self, step):
        h, e = expression(self.rng), self.checked(step).conclusion.polynomial
        new = self.renaming(e)
        return self.wrapped(Multiple(h, step), h * e.renamed(new), [new])

    def matrix(self):
        self.note("matrix")
        a, b = INDICES[size := self.rng.choice("Nd")]
        row, column = matrix_axes(size)
        g = expression(self.rng, [a, b]) + sos.polynomial("s") * sos.delta(a, b)
        g = g.renamed({a: row, b: column}) + g.renamed({a: column, b: row})
        u = expression(self.rng).renamed({a: row})
        term = MatrixTerm(((fmpq(2), (u,)),), Assume(sos.MatrixInequality(((g,),), size)))
        return self.wrapped(term, summed(2 * u * g * u.renamed({row: column}), [row, column]))

    def identity(self, last):
        rng, sign = self.rng, last.conclusion.sign
        if sign is Sign.ZERO and rng.random() < 0.7:
            term, value = self.multiple(last.step)
            return Identity(value == 0, (term,))
        steps = [last.step, *some(rng, [self.assumption(sign)], 0.2)]
        terms = [self.product(sigma := self.sigma(), steps)]
        others = [
            self.matrix,
            lambda: self.multiple(self.assumption(Sign.ZERO)),
            lambda: self.product(self.sigma(), []),
        ]
        terms += [make() for make in some(rng, others, 0.15)]
        q = total(value for _, value in terms)
        self.note("strict", is_strict := sigma is UNIT and sign is Sign.POSITIVE)
        return Identity(q > 0 if is_strict else q >= 0, tuple(term for term, _ in terms))

    def multiplier(self, last):
        """From m·q ≥ g, where g is the last conclusion."""
        self.note("multiplier")
        m, q = self.assumption(Sign.POSITIVE), expression(self.rng)
        term, g = self.product(UNIT, [last.step])
        gap = Assume(m.hypothesis.polynomial * q >= g)
        return Identity(q >= 0, (term, Product(UNIT, (gap,))), m)

    def equation(self, last):
        self.note("converse")
        up, q = self.product(UNIT, [last.step])
        down = Product(UNIT, (Assume(q <= 0),))
        return Identity(q == 0, (up,), converse=(down,))

    def cases(self, last):
        self.note("cases")
        p, q = expression(self.rng, []), last.conclusion.polynomial

        def branch(symbol):
            case = Assume(compare(p, symbol, ZERO))
            gap = Assume(case.hypothesis.polynomial <= sos.polynomial("t"))
            new = dict([own := self.rng.choice(list(INDICES.values())), own[::-1]])
            terms = [Product(UNIT, (step,)) for step in (case, gap)]
            terms.append(Summed(Product(UNIT, (last.step,)), renamings=(new,)))
            return symbol, Identity(q.renamed(new) + sos.polynomial("t") >= 0, tuple(terms))

        return Cases(p, tuple(map(branch, self.rng.choice([(">=", "<"), (">", "=", "<")]))))

    def instance(self, last):
        rng, values, new = self.rng, {}, set()
        relations = [last.conclusion, *last.hypotheses]
        has_matrix = not all(isinstance(r, Relation) for r in relations)
        unused = [] if has_matrix else set(EVERY) - last.conclusion.polynomial.free_indices
        for name in some(rng, sorted(set().union(*map(symbols_in, relations)) - self.parameters)):
            own = {size: rng.sample(indices, 2) for size, indices in INDICES.items()}
            formal = [own[size].pop() for size in SHAPES.get(name, "")]
            (key,) = atom(name, formal).variables if formal else [name]
            values[key] = expression(rng, [*formal, *unused])
            new |= values[key].free_indices.difference(formal)
        self.note("new index", new)
        self.note("renaming apart", any(new & h.entries[0].free_indices for h in last.hypotheses))
        wanted = [h.instance(values) for h in last.hypotheses]
        wanted = [h for h in wanted if len(h.entries[0].free_indices) <= 3]
        discharges = [
            self.proof_of(shuffled(rng, h)) for h in some(rng, sorted(wanted, key=spelled))
        ]
        self.note("discharge", discharges)
        return Instance(last.step, values, tuple(discharges))

    def proof_of(self, h):
        """From a stronger hypothesis."""
        if not isinstance(h, Relation):
            return Assume(h)
        if h.sign is Sign.ZERO:
            return Identity(h, (Multiple(ONE / 2, Assume(2 * h.polynomial == 0)),))
        root = factor(self.rng)
        stronger = Assume(Relation(h.polynomial - root**2, h.sign))
        return Identity(h, (Product(UNIT, (stronger,)), Product(Squares(((fmpq(1), root),)))))


def spelled(h):
    return h.sign, [sorted(p.terms.items()) for p in h.entries]
