"""A second checker of certificate files, which follows docs/format.md and shares no code.

It needs only the standard library: python independent_checker.py FILE

A polynomial is a frozenset of (monomial, coefficient), a monomial a sorted tuple of names, and a
hypothesis a pair (sign, rows), in which a relation has one row of one polynomial.
"""

import json
import re
import sys
import unicodedata
from collections import Counter, namedtuple
from fractions import Fraction
from functools import reduce
from itertools import combinations_with_replacement

Sequent = namedtuple("Sequent", "hypotheses conclusion degree reach")


class Rejected(Exception):
    pass


def need(condition, complaint):
    if not condition:
        raise Rejected(complaint)


# Polynomials


def collect(terms):
    sums = Counter()
    for m, c in terms:
        sums[m] += c
    return frozenset((m, c) for m, c in sums.items() if c)


def constant(c):
    return collect([((), c)])


def add(polynomials):
    return collect(term for p in polynomials for term in p)


def multiply(*factors):
    def times(p, q):
        return collect((tuple(sorted(m + n)), a * b) for m, a in p for n, b in q)

    return reduce(times, factors, constant(1))


def negate(p):
    return multiply(constant(-1), p)


def substitute(h, values):
    def replaced(p):
        return add(multiply(constant(c), *(values.get(x, [((x,), 1)]) for x in m)) for m, c in p)

    return h[0], tuple(tuple(map(replaced, row)) for row in h[1])


def scalar(sign, p):
    return sign, ((p,),)


def entries(h):
    return [p for row in h[1] for p in row]


def variables(*hypotheses):
    return {x for h in hypotheses for p in entries(h) for m, _ in p for x in m}


def degree(polynomials, parameters=()):
    return max((sum(x not in parameters for x in m) for p in polynomials for m, _ in p), default=0)


def semidefinite(rows):
    """By symmetric elimination."""
    while rows:
        (pivot, *first), *rest = rows
        if pivot < 0 or (pivot == 0 and any(first)):
            return False
        ratios = [Fraction(row[0]) / (pivot or 1) for row in rest]
        rows = [
            [a - ratio * b for a, b in zip(row[1:], first, strict=True)]
            for row, ratio in zip(rest, ratios, strict=True)
        ]
    return True


# Values


def typed(value, kind):
    need(type(value) is kind, f"expected {kind.__name__}")
    return value


def fields(value, required, optional=""):
    names = set(required.split())
    need(names <= typed(value, dict).keys() <= names | set(optional.split()), "wrong fields")
    return [value[key] for key in required.split()]


def each(value, read):
    return [read(item) for item in typed(value, list)]


def row_of(*readers):
    def read(value):
        need(len(typed(value, list)) == len(readers), "a list of the wrong length")
        return [reader(item) for reader, item in zip(readers, value, strict=True)]

    return read


def number(value):
    need(re.fullmatch(r"-?[0-9]+(/0*[1-9][0-9]*)?", typed(value, str)), "no number")
    return Fraction(value)


def natural(value):
    need(typed(value, int) >= 0, "a negative integer")
    return value


def name(value):
    need(1 <= len(typed(value, str)) <= 200 and "`" not in value, "a bad name")
    need(all(c == " " or unicodedata.category(c)[0] not in "CZ" for c in value), "a bad name")
    return value


def monomial(value):
    need(all(map(natural, typed(value, dict).values())), "an exponent of 0")
    return tuple(sorted(x for key, k in value.items() for x in [name(key)] * k))


def polynomial(value):
    return collect((m, c) for c, m in each(value, row_of(number, monomial)))


def polynomials(value):
    return tuple(each(value, polynomial))


def relation(value):
    sign, p = fields(value, "sign polynomial")
    need(sign in (">=", ">", "="), "no sign")
    return scalar(sign, polynomial(p))


def hypothesis(value):
    if typed(value, dict).get("sign") != "psd":
        return relation(value)
    rows = tuple(each(fields(value, "sign matrix")[1], polynomials))
    need(rows and all(len(row) == len(rows) for row in rows), "not square")
    need(rows == tuple(zip(*rows, strict=True)), "not symmetric")
    return "psd", rows


# Proofs

CONTRADICTION = scalar(">=", constant(-1))
COVERS = {">": "+", ">=": "+0", "=": "0", "<=": "-0", "<": "-"}


class Proof:
    def __init__(self, parameters, steps):
        self.parameters = set(each(parameters, name))
        self.sequents, self.ever_cited = [], set()
        for step in typed(steps, list):
            rule = typed(step, dict).get("rule")
            need(rule in ("assume", "identity", "instance", "cases"), "no rule")
            self.cited = []
            hypotheses, conclusion, pairs = getattr(self, rule)(step)
            top = map(max, zip(*pairs, strict=True))
            self.sequents.append(Sequent(frozenset(hypotheses), conclusion, *top))

    def cite(self, index):
        need(natural(index) < len(self.sequents), "it cites no earlier step")
        self.ever_cited.add(index)
        self.cited.append(self.sequents[index])
        return self.sequents[index]

    def deg(self, *polynomials):
        return degree(polynomials, self.parameters)

    def pair(self, h):
        return self.deg(*entries(h)), int(h[0] != "=" and not variables(h) <= self.parameters)

    def assume(self, step):
        h = hypothesis(fields(step, "rule hypothesis")[1])
        return {h}, h, [self.pair(h)]

    def identity(self, step):
        _, conclusion, terms = fields(step, "rule conclusion terms", "multiplier converse")
        sign, ((q,),) = conclusion = relation(conclusion)
        pairs, left = [(self.deg(q), 0)], q
        if "multiplier" in step:
            known = self.cite(step["multiplier"])
            need(known.conclusion[0] == ">", "the multiplier is not strict")
            (m,) = entries(known.conclusion)
            pairs.append((self.deg(q) + known.degree, 2 if known.reach or self.deg(m) else 0))
            left = multiply(m, q)
        found = each(terms, self.term)
        need(add(value for value, _, _ in found) == left, "the identity fails")
        if "converse" in step:
            need(sign == "=", "an inequality has a converse")
            converse = each(step["converse"], self.term)
            need(add(value for value, _, _ in converse) == negate(left), "the converse fails")
            pairs += [(0, 1), *(pair for _, pair, _ in converse)]
        elif sign == "=":
            need(all(term["type"] == "multiple" for term in terms), "not only multiples")
        elif sign == ">":
            need(any(positive for _, _, positive in found), "no positive term")
        hypotheses = {h for known in self.cited for h in known.hypotheses}
        return hypotheses, conclusion, pairs + [pair for _, pair, _ in found]

    def term(self, term):
        """Its value, its pair, and whether it is positive."""
        kind = typed(term, dict).get("type")
        need(kind in ("squares", "gram", "multiple", "matrix"), "no type")
        return getattr(self, kind)(term)

    def squares(self, term):
        _, squares, premises = fields(term, "type squares premises")
        squares = each(squares, row_of(number, polynomial))
        need(all(w >= 0 for w, _ in squares), "a negative weight")
        sigma = add(multiply(constant(w), p, p) for w, p in squares)
        return self.product(sigma, premises, any(w and p and not degree([p]) for w, p in squares))

    def gram(self, term):
        _, z, s, factor, remainder, premises = fields(
            term, "type basis scale factor remainder premises"
        )
        z, s, factor = polynomials(z), number(s), each(factor, lambda row: each(row, number))
        need(s >= 0, "a negative scale")
        need(all(len(row) <= len(z) for row in factor), "a long row")
        need(all(c.denominator == 1 for row in factor for c in row), "a fraction in a factor")
        forms = [
            add(multiply(constant(c), p) for c, p in zip(row, z, strict=False)) for row in factor
        ]
        parts, slack = [multiply(constant(s), p, p) for p in forms], Counter()
        for i, j, r in each(remainder, row_of(natural, natural, number)):
            need(i <= j < len(z), "outside the triangle")
            parts.append(multiply(constant(r if i == j else 2 * r), z[i], z[j]))
            slack.update({i: r} if i == j else {i: -abs(r), j: -abs(r)})
        need(all(value >= 0 for value in slack.values()), "not dominant")
        return self.product(add(parts), premises, False)

    def product(self, sigma, premises, has_constant):
        known = each(premises, self.cite)
        need(all(k.conclusion[0] != "psd" for k in known), "a matrix as a factor")
        value = multiply(sigma, *(entries(k.conclusion)[0] for k in known))
        pair = self.deg(sigma) + sum(k.degree for k in known), min(2, sum(k.reach for k in known))
        return value, pair, has_constant and all(k.conclusion[0] == ">" for k in known)

    def multiple(self, term):
        _, h, premise = fields(term, "type factor premise")
        h, (_, e, d, k) = polynomial(h), self.cite(premise)
        need(e[0] == "=" or e == CONTRADICTION, "a multiple of an inequality")
        pair = (self.deg(h) + d, 0) if e[0] == "=" and not k else (2 * self.deg(h) + d, max(k, 1))
        return multiply(h, *entries(e)), pair, False

    def matrix(self, term):
        _, vectors, premise = fields(term, "type vectors premise")
        vectors = each(vectors, row_of(number, polynomials))
        _, (sign, g), d, k = self.cite(premise)
        need(sign == "psd", "no matrix")
        need(all(w >= 0 and len(u) == len(g) for w, u in vectors), "a bad vector")
        value = add(
            multiply(constant(w), u[a], g[a][b], u[b])
            for w, u in vectors
            for a in range(len(g))
            for b in range(len(g))
        )
        return value, (2 * self.deg(*(p for _, u in vectors for p in u)) + d, k), False

    def instance(self, step):
        _, lemma, values, discharges = fields(step, "rule lemma substitution discharges")
        values = {name(x): polynomial(p) for x, p in typed(values, dict).items()}
        need(not self.deg(*(values[x] for x in values.keys() & self.parameters)), "a parameter")
        lemma, discharges = self.cite(lemma), each(discharges, self.cite)
        images = {h: substitute(h, values) for h in lemma.hypotheses}
        proofs = {known.conclusion: known for known in discharges}
        need(proofs.keys() <= set(images.values()), "a discharge of nothing")
        s = max(1, self.deg(*values.values()))
        pairs = [(s * lemma.degree, lemma.reach)]
        for h, image in images.items():
            if proof := proofs.get(image):
                d, k = self.pair(h)
                if lemma.reach < 2 and proof.reach <= k:
                    pairs.append((s * (lemma.degree - d) + proof.degree, proof.reach))
                else:
                    pairs.append((max(1, lemma.degree) * max(2 * s, proof.degree), 2))
        hypotheses = set(images.values()) - proofs.keys()
        hypotheses = hypotheses.union(*(known.hypotheses for known in discharges))
        return hypotheses, substitute(lemma.conclusion, values), pairs

    def cases(self, step):
        _, p, branches = fields(step, "rule polynomial branches")
        p, hypotheses, covered = polynomial(p), set(), set()
        for sign, index in each(branches, lambda branch: fields(branch, "sign step")):
            need(typed(sign, str) in COVERS, "no sign")
            covered.update(COVERS[sign])
            own = scalar(sign.replace("<", ">"), negate(p) if "<" in sign else p)
            hypotheses |= self.cite(index).hypotheses - {own}
        need(len(covered) == 3, "a case is missing")
        need(len({known.conclusion for known in self.cited}) == 1, "different conclusions")
        return hypotheses, self.cited[0].conclusion, [(known.degree, 2) for known in self.cited]


def check_proof(parameters, steps, theorems):
    proof, found = Proof(parameters, steps), {}
    for title, index in each(theorems, lambda theorem: fields(theorem, "name step")):
        need(name(title) not in found, "a name occurs twice")
        hypotheses, conclusion, top, reach = proof.cite(index)
        found[title] = hypotheses, conclusion, top, reach < 2
    need(found, "no theorem")
    # Steps cite only backwards, so if each is cited, each leads to a theorem.
    need(len(proof.ever_cited) == len(steps), "an idle step")
    return found


# Evidence against a claim


def enclosure(p, box):
    """Its least and its greatest value on a box, or wider."""
    low = high = 0
    for m, c in p:
        ends = [c]
        for x in m:
            products = [a * b for a in ends for b in box[x]]
            ends = [min(products), max(products)]
        low, high = low + min(ends), high + max(ends)
    return low, high


def derivative(p, x):
    places = ((m, c, k) for m, c in p for k in range(len(m)) if m[k] == x)
    return collect((m[:k] + m[k + 1 :], c) for m, c, k in places)


def inverse(rows):
    size = len(rows)
    rows = [[*row, *(Fraction(i == j) for j in range(size))] for i, row in enumerate(rows)]
    for k in range(size):
        rows[k:] = sorted(rows[k:], key=lambda row: not row[k])
        need(rows[k][k], "a singular Jacobian")
        pivot = [value / rows[k][k] for value in rows[k]]
        rows = [[a - row[k] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[k] = pivot
    return [row[size:] for row in rows]


def check_box(box, equations):
    """Krawczyk's test: x - Y·F(x) maps the box into its interior."""
    middle = {x: [sum(ends) / 2] for x, ends in box.items()}
    jacobian = [[enclosure(derivative(e, x), middle)[0] for x in box] for e in equations]
    for x, weights in zip(box, inverse(jacobian), strict=True):
        step = add(multiply(constant(w), e) for w, e in zip(weights, equations, strict=True))
        reach = abs(enclosure(step, middle)[0])
        for y, (low, high) in box.items():
            slopes = enclosure(add([constant(int(x == y)), negate(derivative(step, y))]), box)
            reach += max(map(abs, slopes)) * (high - low) / 2
        need(2 * reach < box[x][1] - box[x][0], "the box may hold no solution")


def remainder(p, divisor, order):
    lead, unit = max(divisor, key=lambda term: [term[0].count(x) for x in order])
    while divisible := [(m, c) for m, c in p if not Counter(lead) - Counter(m)]:
        quotient = [
            (tuple((Counter(m) - Counter(lead)).elements()), -c / unit) for m, c in divisible
        ]
        p = add([p, multiply(quotient, divisor)])
    return p


def check_counterexample(hypotheses, claim, point, sides=None):
    hypotheses, claim = each(hypotheses, hypothesis), relation(claim)
    point = {name(x): constant(number(value)) for x, value in typed(point, dict).items()}
    sides = [] if sides is None else each(sides, row_of(name, number, number, polynomial))
    box = {x: (low, high) for x, low, high, _ in sides}
    need(len(point | box) == len(point) + len(sides), "a variable has two values")
    need(all(low < high for low, high in box.values()), "an empty box")
    solved = [substitute(scalar("=", e), point) for *_, e in sides]
    need(variables(claim, *hypotheses, *solved) <= (point | box).keys(), "a variable has no value")
    check_box(box, equations := [entries(h)[0] for h in solved])

    def truth(h):
        sign, rows = substitute(h, point)
        if len(rows) > 1:
            exact = not variables((sign, rows))
            return (
                semidefinite([[enclosure(p, {})[0] for p in row] for row in rows])
                if exact
                else None
            )
        low, high = enclosure(p := rows[0][0], box)
        if low > 0 or high < 0:
            return sign != "=" and low > 0
        left = [remainder(p, e, box) for e in equations]
        left.append(reduce(lambda p, e: remainder(p, e, box), equations, p))
        return None if all(left) else sign != ">"

    need(all(map(truth, hypotheses)) and truth(claim) is False, "no counterexample")
    return {"counterexample": (frozenset(hypotheses), claim, None, None)}


def check_pseudoexpectation(hypotheses, claim, d, moments):
    hypotheses, claim = each(hypotheses, hypothesis), relation(claim)
    d, moments, names = natural(d), dict(polynomial(moments)), sorted(variables(claim, *hypotheses))

    def expect(p, shift=()):
        return sum(c * moments.get(tuple(sorted(m + shift)), 0) for m, c in p)

    def monomials(top):
        return [m for k in range(top + 1) for m in combinations_with_replacement(names, k)]

    (q,) = entries(claim)
    need(all(len(m) <= d and set(m) <= set(names) for m in moments), "a stray moment")
    need(moments.get(()) == 1 and degree([q]) <= d, "not normalised, or of too low a degree")
    need(expect(q) != 0 if claim[0] == "=" else expect(q) < 0, "it satisfies the claim")
    for sign, g in [scalar(">=", constant(1)), *hypotheses]:
        room = d - degree(entries((sign, g)))
        if sign == ">":
            need(g[0][0], "it assumes 0 > 0")
        if sign == "=":
            need(not any(expect(g[0][0], m) for m in monomials(room)), "an equation fails")
        else:
            basis = [(a, m) for a in range(len(g)) for m in monomials(room // 2)]
            rows = [[expect(g[a][b], m + n) for b, n in basis] for a, m in basis]
            need(semidefinite(rows), "an inequality fails")
    return {"pseudoexpectation": (frozenset(hypotheses), claim, d, None)}


KINDS = {
    "proof": (check_proof, "parameters steps theorems"),
    "counterexample": (check_counterexample, "hypotheses claim point"),
    "pseudoexpectation": (check_pseudoexpectation, "hypotheses claim degree moments"),
}


def check(text):
    """By name, each statement: (hypotheses, conclusion, degree, whether it is Putinar)."""

    def without_repeats(pairs):
        need(len(dict(pairs)) == len(pairs), "a key occurs twice")
        return dict(pairs)

    try:
        file = json.loads(text.removeprefix("\ufeff"), object_pairs_hook=without_repeats)
    except json.JSONDecodeError:
        raise Rejected("no JSON") from None
    need(typed(typed(file, dict).get("kind"), str) in KINDS, "no kind")
    checker, names = KINDS[file["kind"]]
    if file["kind"] == "counterexample" and file.get("version") == 2 and "box" in file:
        names += " box"
        typed(file["box"], list)
    title, version, _, *values = fields(file, f"format version kind {names}", "subject")
    need(title == "sosproof" and natural(version) in (1, 2), "another format")
    for value in typed(file.get("subject", {}), dict).values():
        typed(value, str)
    return checker(*values)


if __name__ == "__main__":
    sys.set_int_max_str_digits(0)
    with open(sys.argv[1], encoding="utf-8") as source:
        print("valid:", *check(source.read()))
