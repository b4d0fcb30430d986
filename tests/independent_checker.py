"""A second checker of certificate files, which follows docs/format.md and shares no code.

It needs only the standard library: python independent_checker.py FILE

A polynomial is a frozenset of (monomial, coefficient), a monomial a sorted tuple of names, and a
hypothesis a pair (sign, rows), in which a relation has one row of one polynomial. A matrix
of symbolic size has the sign "psd" and that size, as in "psd N".

The name of an indexed factor starts with a backquote. Equal factors get the name of the first of
them that was met, which is found by a search for a renaming.

A theorem that has constants gets one more hypothesis for each of them: (symbol, sizes, entries).
"""

import json
import re
import sys
import unicodedata
from collections import Counter, defaultdict, namedtuple
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations_with_replacement, count, permutations, product
from math import prod
from types import SimpleNamespace

Sequent = namedtuple("Sequent", "hypotheses conclusion degree reach has_constants")
FILE = SimpleNamespace(version=1, components={})  # of the file that is being checked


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
        return collect((normal(tuple(sorted(m + n))), a * b) for m, a in p for n, b in q)

    return reduce(times, factors, constant(1))


def negate(p):
    return multiply(constant(-1), p)


def substitute(h, values):
    """A symbol's key is its name in a tuple, and its value is (formal indices, polynomial)."""

    def factor(x):
        if not any((symbol,) in values for symbol, _ in atoms_of(x)):
            return values.get(x, [((x,), 1)])
        atoms, bound = opened([x], "#")
        return moved(multiply(*(entry(*atom) for atom in atoms)), {}, bound)

    def entry(symbol, at):
        if (symbol,) not in values:
            return [(sum_of([(symbol, at)], ()), 1)]
        formal, p = values[symbol,]
        need(sizes_of(formal) == sizes_of(at), "a symbol has two lists of sizes")
        return moved(p, dict(zip(formal, at, strict=True)))

    def replaced(p):
        return add(multiply(constant(c), *map(factor, m)) for m, c in p)

    return h[0], tuple(tuple(map(replaced, row)) for row in h[1])


def scalar(sign, p):
    return sign, ((p,),)


def entries(h):
    return [p for row in h[1] for p in row]


def variables(*hypotheses):
    return {x for h in hypotheses for p in entries(h) for m, _ in p for x in m}


def degree(polynomials, parameters=()):
    def of(x):
        names = [symbol for symbol, _ in atoms_of(x) if symbol != "delta"] if x[0] == "`" else [x]
        return sum(name not in parameters for name in names)

    return max((sum(map(of, m)) for p in polynomials for m, _ in p), default=0)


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


# Indexed sums

KNOWN = defaultdict(list)  # the factors that were met, by what no renaming changes
SERIAL = count()


def sizes_of(indices):
    return tuple(i.partition(":")[2] for i in indices)


def is_bound(index):
    return index[0] in "0123456789"


@cache
def atoms_of(x):
    found = re.findall(r"(\w+)\[(.*?)\]", x) if x[0] == "`" else ()
    return tuple((symbol, tuple(at.split(","))) for symbol, at in found)


def size_of(x):
    """The size and its exponent, if the factor is one."""
    size, _, exponent = x[1:].partition("^")
    return (size, int(exponent)) if x[0] == "`" and exponent else None


def size_factors(exponents):
    return [f"`{n}^{1 if k > 0 else -1}" for n, k in exponents.items() for _ in range(abs(k))]


def indices_in(atoms):
    return {i for _, at in atoms for i in at}


def renamed(atoms, new):
    return [(symbol, tuple(new.get(i, i) for i in at)) for symbol, at in atoms]


def free(*polynomials):
    atoms = (atom for p in polynomials for m, _ in p for x in m for atom in atoms_of(x))
    return {i for i in indices_in(atoms) if not is_bound(i)}


def apart(indices, mark):
    return {i: f"{mark}{next(SERIAL)}:{i.partition(':')[2]}" for i in indices}


def opened(factors, mark=""):
    """Their atoms, with distinct new names for the bound indices. Also those names."""
    atoms, bound = [], []
    for x in factors:
        new = apart(filter(is_bound, indices_in(atoms_of(x))), mark)
        atoms += renamed(atoms_of(x), new)
        bound += new.values()
    return atoms, tuple(bound)


def outline(atoms, i=None):
    """With no names for the bound indices, but a mark on one."""
    blank = {j: f"{int(j == i)}:{sizes_of([j])[0]}" for j in indices_in(atoms) if is_bound(j)}
    return tuple(sorted(renamed([a for a in atoms if i is None or i in a[1]], blank)))


def is_renaming(atoms, other):
    roles = [{i: outline(a, i) for i in indices_in(a) if is_bound(i)} for a in (atoms, other)]
    order = list(dict.fromkeys(i for _, at in atoms for i in at if is_bound(i)))

    def extends(new):
        settled = [a for a in atoms if all(i in new or not is_bound(i) for i in a[1])]
        if Counter(renamed(settled, new)) - Counter(other):
            return False
        if len(new) == len(order):
            return True
        i = order[len(new)]
        images = (j for j in roles[1].keys() - new.values() if roles[1][j] == roles[0][i])
        return any(extends(new | {i: j}) for j in images)

    return Counter(roles[0].values()) == Counter(roles[1].values()) and extends({})


def factor_name(atoms):
    alike = KNOWN[outline(atoms)]
    if not (known := next((other for other in alike if is_renaming(atoms, other)), None)):
        alike.append(known := atoms)
    return "`" + " ".join(f"{symbol}[{','.join(at)}]" for symbol, at in known)


def sum_of(atoms, over, others=()):
    """The normal form of the atoms' product, summed over some indices, times other factors."""
    new = apart(over, "")
    atoms, bound = renamed(atoms, new), set(new.values())
    classes = [{i} for i in indices_in(atoms)]
    for at in (at for symbol, at in atoms if symbol == "delta"):
        joined = set().union(*(c for c in classes if c.intersection(at)))
        classes = [joined, *(c for c in classes if not c & joined)]
    chosen = {i: min(c - bound or c) for c in classes for i in c}
    atoms = renamed([atom for atom in atoms if atom[0] != "delta"], chosen)
    atoms += [("delta", (j, i)) for i, j in chosen.items() if i != j and i not in bound]
    exponents = Counter(sizes_of({i for i in bound if chosen.get(i, i) == i} - indices_in(atoms)))
    for size, k in filter(None, map(size_of, others)):
        exponents[size] += k
    factors = [x for x in others if not size_of(x)] + size_factors(exponents)
    while atoms:
        group = [atoms.pop()]
        for _, at in group:  # it grows on the way
            shared = bound.intersection(at)
            group += [atom for atom in atoms if shared.intersection(atom[1])]
            atoms = [atom for atom in atoms if not shared.intersection(atom[1])]
        factors.append(factor_name(group))
    return tuple(sorted(factors))


@cache
def normal(m, new=(), over=()):
    if not (new or over or any(size_of(x) or x.startswith("`delta[") for x in m)):
        return m
    atoms, bound = opened(m)
    return sum_of(renamed(atoms, dict(new)), bound + over, [x for x in m if not atoms_of(x)])


def moved(p, new, over=()):
    """With its free indices renamed, and then summed over some."""
    return collect((normal(m, tuple(new.items()), tuple(over)), c) for m, c in p)


@cache
def closed(h):
    """The same hypothesis for all the renamings of its free indices."""
    if h[0].startswith("psd") or not (indices := free(p := h[1][0][0])):
        return h
    orders = (o for o in permutations(indices) if list(sizes_of(o)) == sorted(sizes_of(o)))
    names = ({i: f"~{k}:{sizes_of([i])[0]}" for k, i in enumerate(o)} for o in orders)
    return scalar(h[0], min((moved(p, new) for new in names), key=sorted))


def meanings(names):
    """Requires one for each name. Returns the sizes."""
    atoms = [atom for x in names for atom in atoms_of(x)]
    sizes = {*sizes_of(indices_in(atoms)), *(n for n, _ in filter(None, map(size_of, names)))}
    shapes = {(symbol, sizes_of(at)) for symbol, at in atoms if symbol != "delta"}
    symbols = dict(shapes)
    need(len(symbols) == len(shapes) and sizes.isdisjoint(symbols), "a name has two meanings")
    for stem, _, rest in (x.partition("[") for x in names if sizes and x[0] != "`"):
        need(stem not in sizes and stem not in symbols, "a variable has an indexed name")
        need(not (rest[:1].isalpha() or rest[:1] == "_"), "a variable seems to have an index")
    return sizes


def names_in(*hypotheses):
    return variables(*hypotheses) | {f"`{h[0][4:]}^1" for h in hypotheses if h[0][4:]}


def axes(sign):
    return (f"row:{sign[4:]}", f"column:{sign[4:]}") if sign[4:] else ()


def instances(h, sizes, indices=None):
    """Written out at these sizes, for each value of its free indices."""

    def places(indices, outer):
        ranges = (range(sizes[n]) for n in sizes_of(indices))
        return (outer | dict(zip(indices, values, strict=True)) for values in product(*ranges))

    def entry(symbol, at):
        if symbol == "delta":
            return constant(int(at[0] == at[1]))
        return [((f"{symbol}[{','.join(map(str, at))}]",), 1)]

    def factor(x, outer):
        if size_of(x):
            return constant(Fraction(sizes[size_of(x)[0]]) ** size_of(x)[1])
        if not (atoms := atoms_of(x)):
            return [((x,), 1)]
        bound = list(filter(is_bound, indices_in(atoms)))
        return add(
            multiply(*(entry(*atom) for atom in renamed(atoms, place)))
            for place in places(bound, outer)
        )

    def written(p, place):
        return add(multiply(constant(c), *(factor(x, place) for x in m)) for m, c in p)

    if axes(h[0]):
        rows = (places(axes(h[0])[1:], row) for row in places(axes(h[0])[:1], {}))
        return [("psd", tuple(tuple(written(h[1][0][0], at) for at in row) for row in rows))]
    return [
        (h[0], tuple(tuple(written(p, place) for p in row) for row in h[1]))
        for place in places(indices or sorted(free(*entries(h))), {})
    ]


# Values


GREEK = "αβγδεζηθικλμνξπρσςτυφχψωϑϕϵΓΔΘΛΞΠΣΦΨΩ"


def typed(value, kind):
    need(type(value) is kind, f"expected {kind.__name__}")
    return value


def fields(value, required, optional="", newer=""):
    names, optional = set(required.split()), f"{optional} {newer if FILE.version > 1 else ''}"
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


def word(value):
    def is_letter(c):
        base, *accents = unicodedata.normalize("NFD", c)
        return c in GREEK or (base.isascii() and base.isalpha() and (accents or c == base))

    need(1 <= len(typed(value, str)) <= 50 and value[0] not in "0123456789₀₁₂₃₄₅₆₇₈₉", "no word")
    need(all(c in "_0123456789₀₁₂₃₄₅₆₇₈₉" or is_letter(c) for c in value), "no word")
    need(value not in ("delta", "δ", "sum", "mean", "matrix", "in", "for"), "a reserved word")
    need(value.lower() not in ("and", "or", "not", "implies", "nan", "inf"), "a reserved word")
    return value


def free_index(value):
    return ":".join(row_of(word, word)(typed(value, str).split(":")))


def renaming(value):
    new = {free_index(i): free_index(j) for i, j in typed(value, dict).items()}
    need(sizes_of(new) == sizes_of(new.values()), "a renaming changes a size")
    return new


def by_size(value):
    return {word(size): typed(k, int) for size, k in typed(value, dict).items()}


def component(value):
    """As a monomial in normal form."""
    if typed(value, str).endswith(("^1", "^-1")):
        word(value.rpartition("^")[0])
        return (f"`{value}",)
    for part in value.split(" "):
        need(match := re.fullmatch(r"(\w+)\[([\w:,]+)\]", part), "no atom")
        sizes = sizes_of(at := match[2].split(","))
        for i in at:
            free_index(re.sub("^[0-9]{1,6}:", "i:", i))
        need(sizes == (sizes[0],) * 2 if match[1] == "delta" else word(match[1]), "a bad delta")
    return sum_of(*opened([f"`{value}"]))


def factors(key):
    return FILE.components[key] if key in FILE.components else (name(key),)


def monomial(value):
    need(all(map(natural, typed(value, dict).values())), "an exponent of 0")
    return normal(tuple(sorted(x for key, k in value.items() for x in factors(key) * k)))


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
    rows = tuple(each(fields(value, "sign matrix", newer="size")[1], polynomials))
    need(rows and all(len(row) == len(rows) for row in rows), "not square")
    need(rows == tuple(zip(*rows, strict=True)), "not symmetric")
    sign = "psd" if value.get("size", "") == "" else f"psd {word(value['size'])}"
    need(free(*entries((sign, rows))) <= set(axes(sign)), "a matrix has a free index")
    if ends := axes(sign):
        need(len(rows) == 1, "more than a general entry")
        need(moved(rows[0][0], dict([ends, ends[::-1]])) == rows[0][0], "not symmetric")
    return sign, rows


# Proofs

CONTRADICTION = scalar(">=", constant(-1))
COVERS = {">": "+", ">=": "+0", "=": "0", "<=": "-0", "<": "-"}


class Constants:
    def __init__(self, constants):
        self.shapes, self.sizes, self.values, self.names = {}, {}, {}, set()
        for item in typed(constants, list):
            read = self.table if "axes" in typed(item, dict) else self.definition
            symbol, shape, numbers = read(item)
            need(word(symbol) not in self.shapes and 1 <= len(shape) <= 6, "a bad constant")
            need(len(numbers) == prod(self.sizes[n] for n in shape), "the axes are not filled")
            self.shapes[symbol] = tuple(shape)
            self.values |= dict(zip(self.entries(symbol), map(constant, numbers), strict=True))
            self.names.add(f"`{symbol}[{','.join(f'i:{n}' for n in shape)}]")

    def entries(self, symbol):
        places = product(*(range(self.sizes[n]) for n in self.shapes[symbol]))
        return [f"{symbol}[{','.join(map(str, place))}]" for place in places]

    def table(self, item):
        symbol, lengths, scale, numbers = fields(item, "symbol axes scale entries")
        lengths, scale = each(lengths, row_of(word, natural)), number(scale)
        need(all(self.sizes.setdefault(n, k) == k >= 1 for n, k in lengths), "a wrong length")
        return symbol, [n for n, _ in lengths], [scale * c for c in each(numbers, number)]

    def definition(self, item):
        symbol, indices, p = fields(item, "symbol indices value")
        indices, h = each(indices, free_index), scalar("=", polynomial(p))
        need(len(set(indices)) == len(indices), "a definition repeats an index")
        need(free(*entries(h)) <= set(indices), "a definition has another index")
        need(self.sizes.keys() >= set(sizes_of(indices)) and self.settle(h), "no definition")
        self.names |= variables(h)
        numbers = [enclosure(entries(g)[0], {})[0] for g in self.worked_out(h, indices)]
        return symbol, sizes_of(indices), numbers

    def settle(self, h):
        """Whether it holds no variable, and no symbol but constants and deltas."""
        symbols = {symbol for x in variables(h) for symbol, _ in atoms_of(x)}
        return all(x[0] == "`" for x in variables(h)) and symbols <= {*self.shapes, "delta"}

    def worked_out(self, h, indices=None):
        need(meanings(self.names | names_in(h)) <= self.sizes.keys(), "a size has no length")
        return [substitute(g, self.values) for g in instances(h, self.sizes, indices)]

    def stated(self):
        return {
            (symbol, shape, tuple(dict(self.values[x]).get((), 0) for x in self.entries(symbol)))
            for symbol, shape in self.shapes.items()
        }

    def is_entry(self, x):
        match = re.fullmatch(r"(\w+)\[[0-9,]+\]", x)
        try:
            return bool(self.shapes and match) and word(match[1]) not in self.shapes
        except Rejected:
            return False


class Proof:
    def __init__(self, parameters, steps, constants):
        self.parameters, self.constants = set(each(parameters, name)), Constants(constants)
        need(self.constants.shapes.keys() <= self.parameters, "a constant is no parameter")
        self.sequents, self.ever_cited, self.names = [], set(), set(self.constants.names)
        for step in typed(steps, list):
            rule = typed(step, dict).get("rule")
            need(rule in ("assume", "identity", "instance", "cases", "computed"), "no rule")
            self.cited = []
            if rule != "assume" and FILE.version > 1 and (title := step.pop("name", "")) != "":
                name(title)
            hypotheses, conclusion, pairs = getattr(self, rule)(step)
            top = map(max, zip(*pairs, strict=True))
            has_constants = rule == "computed" or any(k.has_constants for k in self.cited)
            self.sequents.append(Sequent(frozenset(hypotheses), conclusion, *top, has_constants))
            self.names |= names_in(conclusion)
        need(bool(constants) == any(k.has_constants for k in self.sequents), "idle constants")
        meanings({x for x in self.names if not self.constants.is_entry(x)})

    def cite(self, index):
        need(natural(index) < len(self.sequents), "it cites no earlier step")
        self.ever_cited.add(index)
        self.cited.append(self.sequents[index])
        return self.sequents[index]

    def deg(self, *polynomials):
        self.names.update(x for p in polynomials for m, _ in p for x in m)
        return degree(polynomials, self.parameters)

    def pair(self, h):
        return self.deg(*entries(h)), int(h[0] != "=" and self.deg(*entries(h)) > 0)

    def assume(self, step):
        h = hypothesis(fields(step, "rule hypothesis")[1])
        return {closed(h)}, h, [self.pair(h)]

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
        newer = {"renamings": [], "over": [], "sizes": {}}
        if FILE.version > 1:
            newer = {key: term.pop(key, empty) for key, empty in newer.items()}
        self.renamings, over = each(newer["renamings"], renaming), each(newer["over"], free_index)
        need(len(set(over)) == len(over), "a sum repeats an index")
        sizes = {size: k for size, k in by_size(newer["sizes"]).items() if k}
        indices = [*over, *(i for new in self.renamings for i in new)]
        self.names.update(f"`{size}^1" for size in (*sizes, *sizes_of(indices)))
        value, pair, positive = getattr(self, kind)(term)
        return multiply(moved(value, {}, over), [(tuple(size_factors(sizes)), 1)]), pair, positive

    def renamed(self, conclusions):
        """The polynomials of the current term's premises."""
        need(len(self.renamings) in (0, len(conclusions)), "a premise lacks its renaming")
        renamings = self.renamings or [{}] * len(conclusions)
        return [moved(entries(h)[0], new) for h, new in zip(conclusions, renamings, strict=True)]

    def squares(self, term):
        _, squares, premises = fields(term, "type squares premises")
        squares = each(squares, row_of(number, polynomial))
        need(all(w >= 0 for w, _ in squares), "a negative weight")
        sigma = add(multiply(constant(w), p, p) for w, p in squares)
        return self.product(
            sigma, premises, any(w and [m for m, _ in p] == [()] for w, p in squares)
        )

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
        need(all(k.conclusion[0][:3] != "psd" for k in known), "a matrix as a factor")
        value = multiply(sigma, *self.renamed([k.conclusion for k in known]))
        pair = self.deg(sigma) + sum(k.degree for k in known), min(2, sum(k.reach for k in known))
        return value, pair, has_constant and all(k.conclusion[0] == ">" for k in known)

    def multiple(self, term):
        _, h, premise = fields(term, "type factor premise")
        h, (_, e, d, k, _) = polynomial(h), self.cite(premise)
        need(e[0] == "=" or e == CONTRADICTION, "a multiple of an inequality")
        pair = (self.deg(h) + d, 0) if e[0] == "=" and not k else (2 * self.deg(h) + d, max(k, 1))
        return multiply(h, *self.renamed([e])), pair, False

    def matrix(self, term):
        _, vectors, premise = fields(term, "type vectors premise")
        vectors = each(vectors, row_of(number, polynomials))
        _, (sign, g), d, k, _ = self.cite(premise)
        need(sign[:3] == "psd" and self.renamings in ([], [{}]), "no matrix, or a renamed one")
        ends = axes(sign)
        need(free(*(p for _, u in vectors for p in u)).isdisjoint(ends[1:]), "a vector's column")
        need(all(w >= 0 and len(u) == len(g) for w, u in vectors), "a bad vector")
        value = add(
            multiply(constant(w), u[a], g[a][b], moved(u[b], dict([ends] if ends else [])))
            for w, u in vectors
            for a in range(len(g))
            for b in range(len(g))
        )
        return (
            moved(value, {}, ends),
            (2 * self.deg(*(p for _, u in vectors for p in u)) + d, k),
            False,
        )

    def instance(self, step):
        _, lemma, values, discharges = fields(step, "rule lemma substitution discharges")
        values, new, s = self.substitution(values)
        lemma, discharges = self.cite(lemma), each(discharges, self.cite)
        need(new.isdisjoint(free(*entries(lemma.conclusion))), "the conclusion has a new index")
        need(not any(i.startswith(("row:", "column:")) for i in new), "a matrix's index is new")
        replaced = {key[0] for key in values if type(key) is tuple}
        need(not lemma.has_constants or replaced.isdisjoint(self.constants.shapes), "a constant")

        def image(h):  # a closed hypothesis has indices that no file can name
            h = substitute(h, values)
            need(h[0][:3] != "psd" or new.isdisjoint(free(*entries(h))), "a free index in a matrix")
            return h

        conclusion = image(lemma.conclusion)
        images = {h: closed(image(h)) for h in lemma.hypotheses}
        proofs = {closed(known.conclusion): known for known in discharges}
        need(proofs.keys() <= set(images.values()), "a discharge of nothing")
        pairs = [(s * lemma.degree, lemma.reach)]
        pairs += [self.discharged(lemma, h, proofs[g], s) for h, g in images.items() if g in proofs]
        hypotheses = set(images.values()) - proofs.keys()
        hypotheses = hypotheses.union(*(known.hypotheses for known in discharges))
        return hypotheses, conclusion, pairs

    def discharged(self, lemma, h, proof, s):
        d, k = self.pair(h)
        if lemma.reach < 2 and proof.reach <= k:
            return s * (lemma.degree - d) + proof.degree, proof.reach
        return max(1, lemma.degree) * max(2 * s, proof.degree), 2

    def computed(self, step):
        conclusion = relation(fields(step, "rule conclusion", "lemma discharges")[1])
        discharges, worked_out = (
            each(step.get("discharges", []), self.cite),
            self.constants.worked_out,
        )
        if "lemma" not in step:
            need(not discharges and self.constants.settle(conclusion), "not among constants")
            for sign, ((p,),) in worked_out(conclusion):
                value = enclosure(p, {})[0]
                need({">=": value >= 0, ">": value > 0, "=": value == 0}[sign], "it is false")
            return (), conclusion, [(0, 0)]
        lemma = self.cite(step["lemma"])
        relations = [conclusion, *(known.conclusion for known in discharges)]
        need(all(h[0][:3] != "psd" and not free(*entries(h)) for h in relations), "not closed")
        need(not any(map(self.constants.is_entry, self.parameters)), "an entry is a parameter")
        meanings(self.constants.names | names_in(*relations))
        need(worked_out(conclusion) == [lemma.conclusion], "another conclusion")
        proofs = {worked_out(known.conclusion)[0]: known for known in discharges}
        need(proofs.keys() == lemma.hypotheses, "other hypotheses")
        pairs = [(self.deg(*entries(conclusion)), 0), (lemma.degree, lemma.reach)]
        pairs += [self.discharged(lemma, h, proof, 1) for h, proof in proofs.items()]
        return {h for known in discharges for h in known.hypotheses}, conclusion, pairs

    def substitution(self, value):
        """The values as `substitute` takes them, their new indices, and s."""
        values, new, s = {}, set(), 1
        for key, p in typed(value, dict).items():
            need(len(factors(key)) == 1, "a product is replaced")
            (x,), p = factors(key), polynomial(p)
            self.names.add(x)
            owner, formal = x, ()
            if x[0] == "`":
                need(len(atoms_of(x)) == 1, "a size or a sum is replaced")
                ((owner, formal),) = atoms_of(x)
                need(owner != "delta" and len(free([((x,), 1)])) == len(formal), "no formal atom")
                need((owner,) not in values, "a symbol is replaced twice")
            need(owner not in self.parameters or not self.deg(p), "a parameter")
            values |= {(owner,): (formal, p)} if formal else {x: p}
            new, s = new | free(p).difference(formal), max(s, self.deg(p))
        return values, new, s

    def cases(self, step):
        _, p, branches = fields(step, "rule polynomial branches")
        p, hypotheses, covered = polynomial(p), set(), set()
        need(not free(p), "a split on a free index")
        self.names |= variables(scalar("=", p))
        for sign, index in each(branches, lambda branch: fields(branch, "sign step")):
            need(typed(sign, str) in COVERS, "no sign")
            covered.update(COVERS[sign])
            own = scalar(sign.replace("<", ">"), negate(p) if "<" in sign else p)
            hypotheses |= self.cite(index).hypotheses - {own}
        need(len(covered) == 3, "a case is missing")
        need(len({closed(known.conclusion) for known in self.cited}) == 1, "different conclusions")
        return hypotheses, self.cited[0].conclusion, [(known.degree, 2) for known in self.cited]


def check_proof(parameters, steps, theorems, constants):
    proof, found = Proof(parameters, steps, constants), {}
    for title, index in each(theorems, lambda theorem: fields(theorem, "name step")):
        need(name(title) not in found, "a name occurs twice")
        hypotheses, conclusion, top, reach, has_constants = proof.cite(index)
        hypotheses |= proof.constants.stated() if has_constants else set()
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


def check_counterexample(hypotheses, claim, point, sides, sizes):
    hypotheses, claim, sizes = each(hypotheses, hypothesis), relation(claim), by_size(sizes)
    need(meanings(names_in(claim, *hypotheses)) == sizes.keys(), "other sizes")
    need(all(n >= 1 for n in sizes.values()), "a size below 1")
    given, claims = [g for h in hypotheses for g in instances(h, sizes)], instances(claim, sizes)
    point = {name(x): constant(number(value)) for x, value in typed(point, dict).items()}
    sides = each(sides, row_of(name, number, number, polynomial))
    box = {x: (low, high) for x, low, high, _ in sides}
    need(len(point | box) == len(point) + len(sides), "a variable has two values")
    need(all(low < high for low, high in box.values()), "an empty box")
    solved = [substitute(scalar("=", e), point) for *_, e in sides]
    need(variables(*claims, *given, *solved) <= (point | box).keys(), "a variable has no value")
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

    need(all(map(truth, given)) and False in map(truth, claims), "no counterexample")
    return {"counterexample": (frozenset(map(closed, hypotheses)), claim, None, None)}


def normal_forms(equations):
    """A function from a monomial to its normal form, or to None for zero."""
    kinds = {}
    for e in map(dict, equations):
        top = max(e, key=len, default=())
        for kind, low in ("boolean", top[:1]), ("sign", ()):
            if len(top) == 2 and top[0] == top[1] and e == {top: e[top], low: -e[top]}:
                kinds.setdefault(top[0], kind)

    def lowered(m):
        exponents = (
            {"boolean": 1, "sign": k % 2}.get(kinds.get(x), k) for x, k in Counter(m).items()
        )
        return tuple(
            sorted(x for x, k in zip(Counter(m), exponents, strict=True) for _ in range(k))
        )

    lone = [m for e in equations for m, _ in e if len(e) == 1 and m]
    zeros = [Counter(m) for m in lone if lowered(m) == m and "sign" not in map(kinds.get, m)]
    return cache(lambda m: None if any(z <= Counter(lowered(m)) for z in zeros) else lowered(m))


def parity_classes(monomials):
    """A function that gives two monomials one value just if they are of one class."""
    pivots = []

    def rest(m):
        odd = frozenset(x for x in m if m.count(x) % 2)
        return reduce(lambda odd, pivot: odd ^ pivot if min(pivot) in odd else odd, pivots, odd)

    for m in monomials:
        pivots += filter(None, [rest(m)])
    return rest


def congruence(value):
    rows, factor = fields(value, "rows factor", "hypothesis")
    k = natural(value["hypothesis"]) if "hypothesis" in value else None
    rows, factor = each(rows, row_of(natural, monomial)), each(factor, lambda r: each(r, number))
    need([len(row) for row in factor] == list(range(1, len(rows) + 1)), "not triangular")
    need(all(row[-1] for row in factor), "a singular factor")
    need(all(c.denominator == 1 for row in factor for c in row), "a fraction in a factor")
    return (k, tuple(map(tuple, rows))), factor


def is_dominant(factor, rows):
    for _ in range(2):  # M·Tᵀ, transposed
        rows = [[sum(c * x for c, x in zip(t, row, strict=False)) for row in rows] for t in factor]
    return all(2 * row[i] >= sum(map(abs, row)) for i, row in enumerate(rows))


def functional(hypotheses, claim, d, moments, reduced, factors, unknowns=frozenset()):
    """Ẽ of a polynomial, once it is known to satisfy the hypotheses. It tests whole matrices."""
    moments, names = dict(polynomial(moments)), sorted(variables(claim, *hypotheses) - unknowns)
    equations = [g[0][0] for sign, g in hypotheses if sign == "=" and degree(g[0]) <= d]
    form = normal_forms(equations if typed(reduced, bool) else [])
    parity = parity_classes([*moments, *(m for h in hypotheses for p in entries(h) for m, _ in p)])
    by_block = dict(each(factors, congruence))
    need(len(by_block) == len(factors), "two factors for one block")

    def expect(p, shift=()):
        return sum(c * moments.get(form(tuple(sorted(m + shift))), 0) for m, c in p)

    def monomials(top):
        return [m for k in range(top + 1) for m in combinations_with_replacement(names, k)]

    def matrix(g, basis):
        return [[expect(g[a][b], m + n) for b, n in basis] for a, m in basis]

    need(not meanings(names_in(claim, *hypotheses)), "an indexed relation")
    need(all(len(m) <= d and set(m) <= set(names) for m in moments), "a stray moment")
    need(all(form(m) == m for m in moments), "a moment that is not standard")
    need(degree(entries(claim), unknowns) <= d, "of too low a degree")
    for k, (sign, g) in [(None, scalar(">=", constant(1))), *enumerate(hypotheses)]:
        room = d - degree(entries((sign, g)))
        if not variables((sign, g)):
            rows = [[dict(p).get((), 0) for p in row] for row in g]
            holds = {"=": not rows[0][0], ">": rows[0][0] > 0}.get(sign, semidefinite(rows))
            need(holds, "it assumes a false relation among constants")
        if sign == "=":
            need(not any(expect(g[0][0], m) for m in monomials(room)), "an equation fails")
            continue
        basis = [(a, m) for a in range(len(g)) for m in monomials(room // 2) if form(m) == m]
        need(semidefinite(matrix(g, basis)), "an inequality fails")
        for own in {parity(m) for _, m in basis}:
            block = tuple(row for row in basis if parity(row[1]) == own)
            if factor := by_block.pop((k, block), None):
                need(is_dominant(factor, matrix(g, block)), "a wrong factor")
    need(not by_block, "a factor for no block")
    return expect


def check_pseudoexpectation(hypotheses, claim, d, *rest):
    hypotheses, claim = each(hypotheses, hypothesis), relation(claim)
    expect, (q,) = functional(hypotheses, claim, natural(d), *rest), entries(claim)
    need(expect(constant(1)) == 1, "not normalised")
    need(expect(q) != 0 if claim[0] == "=" else expect(q) < 0, "it satisfies the claim")
    return {"pseudoexpectation": (frozenset(hypotheses), claim, d, None)}


def check_dual_bound(unknowns, conclusion, parts):
    need(FILE.version > 1, "a kind of version 2")
    unknowns, conclusion = frozenset(each(unknowns, name)), relation(conclusion)
    terms, assumed = [], set()
    for part in typed(parts, list):
        hypotheses, claim, d, moments = fields(part, MOMENTS, "reduced factors")
        hypotheses, claim = each(hypotheses, hypothesis), relation(claim)
        need(unknowns.isdisjoint(variables(*hypotheses)), "an unknown in a hypothesis")
        rest = part.get("reduced", False), part.get("factors", [])
        expect = functional(hypotheses, claim, natural(d), moments, *rest, unknowns)
        assumed.update(hypotheses)
        for m, c in entries(claim)[0]:
            outside = tuple(x for x in m if x in unknowns)
            terms.append((outside, expect([(tuple(x for x in m if x not in unknowns), c)])))
    need(conclusion == scalar(">=", collect(terms)), "another conclusion")
    return {"dual-bound": (frozenset(assumed), conclusion, None, None)}


MOMENTS = "hypotheses claim degree moments"
NEWER = {
    "proof": {"constants": []},
    "counterexample": {"box": [], "sizes": {}},
    "pseudoexpectation": {"reduced": False, "factors": []},
}
KINDS = {
    "proof": (check_proof, "parameters steps theorems"),
    "counterexample": (check_counterexample, "hypotheses claim point"),
    "pseudoexpectation": (check_pseudoexpectation, MOMENTS),
    "dual-bound": (check_dual_bound, "unknowns conclusion parts"),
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
    FILE.version = natural(file.get("version"))
    newer = NEWER.get(file["kind"], {})
    optional = " ".join(["components", "wording", *newer])
    title, _, _, *values = fields(file, f"format version kind {names}", "subject", optional)
    need(title == "sosproof" and FILE.version in (1, 2), "another format")
    values += [file.get(key, empty) for key, empty in newer.items()]
    FILE.components = {
        f"`{k}": m for k, m in enumerate(each(file.get("components", []), component))
    }
    for value in (
        *typed(file.get("subject", {}), dict).values(),
        *typed(file.get("wording", []), list),
    ):
        typed(value, str)
    return checker(*values)


if __name__ == "__main__":
    sys.set_int_max_str_digits(0)
    with open(sys.argv[1], encoding="utf-8") as source:
        print("valid:", *check(source.read()))
