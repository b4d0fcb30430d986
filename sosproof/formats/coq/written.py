"""The theorem about a formula as it was written, from the lemma about its lowered form.

A lemma comes between. It has a variable t for each symbol, with a hypothesis such as t = sqrt x,
so that `field` sees only polynomials. The theorem is that lemma with the functions put in.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, symbols
from sosproof.core.algebra.polynomial import Symbol
from sosproof.core.kernel import Step
from sosproof.formats import formulas
from sosproof.formats.coq import notation
from sosproof.formats.coq.notation import integer
from sosproof.formats.coq.replay import SUFFIX, File, Proof, content, function, rescale, tree
from sosproof.formats.formulas import Defining, Gap, Given, Lowering

LIBRARY = "Z IZR sqrt Rabs sin cos pow_inv eq_refl proj1 proj2 Formulas"
GENERATED = re.compile(r"(given|defined|value|whole|lowered)[0-9]+")
COMPARISONS = {">=": "ge", ">": "gt", "=": "eq", "<=": "le", "<": "lt", "!=": "ne"}


@cache
def _words() -> frozenset[str]:
    return frozenset([*LIBRARY.split(), *notation.defined_in(notation.prelude("formulas"))])


def is_reserved(name: str) -> bool:
    return notation.is_reserved(name) or name in _words() or bool(GENERATED.fullmatch(name))


class Writer:
    def __init__(self, file: File, lowering: Lowering) -> None:
        self.file, self.lowering, self.names = file, lowering, file.variables
        self.statement = statement = lowering.statement
        self.variables = formulas.variables(statement)
        self.values = {str(symbol): f"value{k}" for k, symbol in enumerate(statement.symbols)}
        self.whole = {x: f"whole{k}" for k, x in enumerate(statement.integers)}
        self.assumed = {f"given{k}": g for k, g in enumerate(statement.given)}
        self.conditions: dict[Symbol, str] = {}
        for k, symbol in enumerate(statement.symbols):
            condition = formulas.condition(symbol)
            if condition is not None and symbol not in lowering.evident:
                self.conditions[symbol] = f"defined{k}"
                self.assumed[f"defined{k}"] = condition

    def theorem(self, title: str, lemma: str, claim: Relation, step: Step) -> list[str]:
        """The lemma in between, and then the theorem."""
        names, spelled = self.names, dict(self.names)
        binders, own, arguments = [], [], []
        for x in self.variables:
            binders.append(f" ({names[x]} : R)")
            if x in self.whole:
                spelled[x] = f"IZR {names[x]}"
                binders.append(f" ({self.whole[x]} : integer {names[x]})")
            own.append(f" ({names[x]} : {'Z' if x in self.whole else 'R'})")
            arguments.append(f"_ (integer_of {names[x]})" if x in self.whole else names[x])
        for symbol, label in zip(self.statement.symbols, self.values.values(), strict=True):
            t, spelled[symbol] = names[symbol], notation.application(symbol, spelled)
            binders.append(f"\n  ({t} : R) ({label} : {t} = {notation.application(symbol, names)})")
            arguments.append("_ eq_refl")
        proof = f"(proj2 {self.meaning(claim)}\n  {self.concluded(claim, step)})"
        return [
            f"Lemma {lemma}{''.join(binders)} :\n  {self.stated(claim, names)}.\n"
            f"Proof.\n  refine {function(list(self.assumed), proof)};\n  field.\nQed.",
            f"Theorem {title}{''.join(own)} :\n  {self.stated(claim, spelled)}.\n"
            f"Proof.\n  generalize ({' '.join([lemma, *arguments])}).\n"
            "  rewrite ?pow_inv. exact (fun given0 => given0).\nQed.",
        ]

    def stated(self, claim: Relation, names: Mapping[str, str]) -> str:
        def line(h: Hypothesis) -> str:
            text = notation.written(h, names)
            return text if isinstance(h, Relation) and h.operator != "implies" else f"({text})"

        return " ->\n  ".join(map(line, [*self.assumed.values(), claim]))

    def concluded(self, wanted: Relation, step: Step) -> str:
        """A proof of the sign of this polynomial, of which the step concludes a scaling."""
        lemma = Proof(self.file, step)
        proofs = []
        for h in lemma.hypotheses:
            source, origin = self.lowering.origin(h)
            known, ratio = _positive(self.known(origin), formulas.ratio(h, source))
            proofs.append(f"\n    {lemma.rescaled(h, known, ratio / content(h))}")
        proof = lemma.applied(step, list(lemma.names.values()), proofs)
        proof, ratio = _positive(proof, formulas.ratio(wanted, lemma.conclusion))
        ratio *= content(lemma.conclusion)
        return rescale(wanted.sign, self.text(wanted.polynomial), ratio, proof)

    def known(self, origin: Given | Defining | Gap) -> str:
        match origin:
            case Given(place):
                g, label = self.statement.given[place], f"given{place}"
                return f"(proj1 {self.meaning(g)} {label})" if isinstance(g, Relation) else label
            case Defining(symbol, place):
                return self.definition(symbol)[place]
            case Gap(p):
                terms = (
                    tree("integer_mul", [f"(integer_of ({c}))", *map(self.whole.__getitem__, m)])
                    for m, c in p.terms.items()
                )
                return f"(integer_gap {tree('integer_add', list(terms))})"

    def definition(self, symbol: Symbol) -> list[str]:
        """A proof of each relation in `symbols.definition`."""
        value, n = self.values[symbol], symbol.order
        match symbol.function:
            case "reciprocal":
                return [f"(of_reciprocal {value} {self.defined(symbol)})"]
            case "root" if n % 2:
                equation = f"{self.names[symbol]} ^ {n} - {self.text(symbol.argument)} = 0"
                return [f"(of_odd_root {n // 2} {value} : {equation})"]
            case "root":
                both = f"({'of_sqrt' if n == 2 else 'of_even_root'} {value} {self.defined(symbol)})"
            case "abs":
                both = f"(of_abs {value})"
            case "step":
                both = f"(proj2 (of_step {value}))"
                return [f"(proj1 (of_step {value}))", f"(proj1 {both})", f"(proj2 {both})"]
            case _:
                cos, sin = map(self.value, symbols.on_circle(symbol.argument))
                return [f"(of_circle {cos} {sin})"]
        return [f"(proj1 {both})", f"(proj2 {both})"]

    def defined(self, symbol: Symbol) -> str:
        """A proof of its condition."""
        if symbol in self.conditions:
            return self.conditions[symbol]
        p, step = symbol.argument, self.lowering.evident[symbol]
        if symbol.function == "root":
            return self.concluded(p >= 0, step)
        return f"(nonzero {self.concluded(p > 0, step)})"

    def meaning(self, relation: Relation) -> str:
        """A proof that it holds as written just when its polynomial has its sign."""
        p, parts = self.text(relation.polynomial), relation.parts
        match relation.operator:
            case "not":
                return f"(not_{SUFFIX[parts[0].sign]} {p} {self.meaning(parts[0])} _)"
            case "or":
                return f"(is_or {p} {self.chain('either', 'hit', parts)} _)"
            case "and":
                return f"(is_and {p} {self.chain('both', 'miss', parts)} _)"
            case "implies":
                return f"(is_implies {p} {self.truth(~parts[0])} {self.truth(parts[1])} _)"
        sides = [notation.polynomial(side, self.names) for side in relation.sides]
        left, right = sides or notation.sides(relation, self.names)
        return f"(is_{COMPARISONS[relation.operator or relation.sign]} ({left}) ({right}) {p} _)"

    def chain(self, join: str, lift: str, parts: Sequence[Relation]) -> str:
        """Nested to the right, as Coq reads a chain of one connective."""
        *first, last = (f"({lift} {self.truth(part)})" for part in parts)
        return "".join(f"({join} {proof}\n    " for proof in first) + last + ")" * len(first)

    def truth(self, relation: Relation) -> str:
        """A proof of what its truth value is, in steps."""
        p, text = relation.polynomial, self.text(relation.polynomial)
        steps = [] if relation.sign is Sign.NONNEGATIVE else [self.step(p, text)]
        steps += [] if relation.sign is Sign.POSITIVE else [self.step(-p, f"(- {text})")]
        return f"(truth_{SUFFIX[relation.sign]} {self.meaning(relation)} {' '.join(steps)})"

    def step(self, p: Polynomial, text: str) -> str:
        """A proof of what the truth value of p > 0 is."""
        if not p.degree:
            return f"({'surely' if p.constant > 0 else 'never'} {text} ltac:(lra))"
        scale = f"{integer(p.content.q)} {integer(p.content.p)}"
        return f"(by_step {text} {scale} {self.value(symbols.step(p))} _)"

    def value(self, symbol: Polynomial) -> str:
        return self.values[min(symbol.variables)]

    def text(self, p: Polynomial) -> str:
        return f"({notation.polynomial(p, self.names)})"


def _positive(proof: str, ratio: fmpq) -> tuple[str, fmpq]:
    """Only an equation is scaled by a negative number."""
    return (proof, ratio) if ratio > 0 else (f"(opposite {proof})", -ratio)
