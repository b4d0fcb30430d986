"""The theorem about a formula as it was written, from the lemma about its lowered form.

A lemma comes between. It has a variable t for each symbol, with a hypothesis such as t = sqrt x,
so that its identities hold only polynomials. The theorem is that lemma with the functions put in.
"""

from collections.abc import Sequence

from flint import fmpq

from sosproof.core.algebra import Polynomial, Relation, Sign, symbols
from sosproof.core.algebra.polynomial import Symbol
from sosproof.core.kernel import Step
from sosproof.formats import formulas
from sosproof.formats.formulas import Defining, Gap, Given, Lowering
from sosproof.formats.replay.notation import abstraction, integer, polynomial, sides
from sosproof.formats.replay.steps import SUFFIX, File, Proof, content

COMPARISONS = {">=": "ge", ">": "gt", "=": "eq", "<=": "le", "<": "lt", "!=": "ne"}


class Writer:
    def __init__(self, file: File, lowering: Lowering) -> None:
        self.file, self.lowering, self.names = file, lowering, file.variables
        self.notation, self.rule, self.identity = file.notation, file.rule, file.notation.identity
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
        notation, names, spelled = self.notation, self.names, dict(self.names)
        functions = notation.unknown_functions(self.statement.symbols)
        own = [f" ({name} : {kind})" for name, kind in functions.items()]
        own[1::2] = [f"{law}\n " for law in own[1::2]]
        binders, arguments = list(own), list(functions)
        for x in self.variables:
            name = names[x]
            binders.append(f" ({name} : {notation.field})")
            if x in self.whole:
                spelled[x] = notation.cast(name)
                binders.append(f" ({self.whole[x]} : {self.rule('integer', name)})")
            own.append(f" ({name} : {notation.integers if x in self.whole else notation.field})")
            arguments.append(f"_ {self.rule('integer_of', name)}" if x in self.whole else name)
        for symbol, label in zip(self.statement.symbols, self.values.values(), strict=True):
            t, value = names[symbol], notation.application(symbol, names)
            spelled[symbol] = notation.application(symbol, spelled, divisor=True)
            binders.append(f"\n  ({t} : {notation.field}) ({label} : {t} = {value})")
            arguments.append(f"_ {notation.reflexivity}")
        proof = f"({notation.part(2, self.meaning(claim))}\n  {self.concluded(claim, step)})"
        proof = abstraction(list(self.assumed), proof)
        between, stated = (
            notation.sequent([*self.assumed.values(), claim], n) for n in (names, spelled)
        )
        return [
            notation.lemma(lemma + "".join(binders), between, proof, fractions=True),
            notation.corollary(title, "".join(own), stated, self.rule(lemma, *arguments)),
        ]

    def concluded(self, wanted: Relation, step: Step) -> str:
        """A proof of the sign of this polynomial, of which the step concludes a scaling."""
        lemma = Proof(self.file, step)
        proofs = []
        for h in lemma.hypotheses:
            source, origin = self.lowering.origin(h)
            known, ratio = self.positive(self.known(origin), formulas.ratio(h, source))
            proofs.append(f"\n    {lemma.rescaled(h, known, ratio / content(h))}")
        proof = lemma.applied(step, list(lemma.names.values()), proofs)
        proof, ratio = self.positive(proof, formulas.ratio(wanted, lemma.conclusion))
        ratio *= content(lemma.conclusion)
        return self.file.rescale(wanted.sign, self.text(wanted.polynomial), ratio, proof)

    def positive(self, proof: str, ratio: fmpq) -> tuple[str, fmpq]:
        """Only an equation is scaled by a negative number."""
        return (proof, ratio) if ratio > 0 else (self.rule("opposite", proof), -ratio)

    def known(self, origin: Given | Defining | Gap) -> str:
        match origin:
            case Given(place):
                g, label = self.statement.given[place], f"given{place}"
                if not isinstance(g, Relation):
                    return label
                return f"({self.notation.part(1, self.meaning(g))} {label})"
            case Defining(symbol, place):
                return self.definition(symbol)[place]
            case Gap(p):
                terms = [self.whole_term(m, c) for m, c in p.terms.items()]
                return self.rule("integer_gap", self.file.tree("integer_add", terms))

    def whole_term(self, monomial: Sequence[str], c: fmpq) -> str:
        """A proof that it is a whole number."""
        factors = [
            self.rule("integer_whole", integer(abs(c.p))),
            *(self.whole[x] for x in monomial),
        ]
        proof = self.file.tree("integer_mul", factors)
        return proof if c > 0 else self.rule("integer_neg", proof)

    def definition(self, symbol: Symbol) -> list[str]:
        """A proof of each relation in `symbols.definition`."""
        value, n = self.values[symbol], symbol.order
        law, part = self.notation.law, self.notation.part
        match symbol.function:
            case "reciprocal":
                return [self.rule("of_reciprocal", value, self.defined(symbol))]
            case "root" if n % 2:
                equation = f"{self.names[symbol]} ^ {n} - {self.text(symbol.argument)} = 0"
                return [f"({self.rule('of_odd_root', *law(symbol), value)} : {equation})"]
            case "root":
                rule = "of_sqrt" if n == 2 else "of_even_root"
                both = self.rule(rule, *law(symbol), value, self.defined(symbol))
            case "abs":
                both = self.rule("of_abs", value)
            case "step":
                three = self.rule("of_step", value)
                return [part(1, three), part(1, part(2, three)), part(2, part(2, three))]
            case _:
                cos, sin = map(self.value, symbols.on_circle(symbol.argument))
                return [self.rule("of_circle", *law(symbol), cos, sin)]
        return [part(1, both), part(2, both)]

    def defined(self, symbol: Symbol) -> str:
        """A proof of its condition."""
        if symbol in self.conditions:
            return self.conditions[symbol]
        p, step = symbol.argument, self.lowering.evident[symbol]
        if symbol.function == "root":
            return self.concluded(p >= 0, step)
        return self.rule("nonzero", self.concluded(p > 0, step))

    def meaning(self, relation: Relation) -> str:
        """A proof that it holds as written just when its polynomial has its sign."""
        p, parts = self.text(relation.polynomial), relation.parts
        match relation.operator:
            case "not":
                rule, arguments = f"not_{SUFFIX[parts[0].sign]}", [p, self.meaning(parts[0])]
            case "or":
                rule, arguments = "is_or", [p, self.chain("either", "hit", parts)]
            case "and":
                rule, arguments = "is_and", [p, self.chain("both", "miss", parts)]
            case "implies":
                rule, arguments = "is_implies", [p, self.truth(~parts[0]), self.truth(parts[1])]
            case _:
                rule = f"is_{COMPARISONS[relation.operator or relation.sign]}"
                arguments = [*map(self.text, sides(relation)), p]
        return self.rule(rule, *arguments, self.identity)

    def chain(self, join: str, lift: str, parts: Sequence[Relation]) -> str:
        """Nested to the right, as a chain of one connective is read."""
        *first, proof = (self.rule(lift, self.truth(part)) for part in parts)
        for earlier in reversed(first):
            proof = self.rule(join, f"{earlier}\n   ", proof)
        return proof

    def truth(self, relation: Relation) -> str:
        """A proof of what its truth value is, in steps."""
        p, text = relation.polynomial, self.text(relation.polynomial)
        steps = [] if relation.sign is Sign.NONNEGATIVE else [self.step(p, text)]
        if relation.sign is not Sign.POSITIVE:
            steps.append(self.step(-p, self.notation.term(f"- {text}")))
        return self.rule(f"truth_{SUFFIX[relation.sign]}", self.meaning(relation), *steps)

    def step(self, p: Polynomial, text: str) -> str:
        """A proof of what the truth value of p > 0 is."""
        if p.degree:
            scale = integer(p.content.q), integer(p.content.p)
            return self.rule("by_step", text, *scale, self.value(symbols.step(p)), self.identity)
        c, one = p.constant, self.file.positive(fmpq(1))
        if c > 0:
            return self.rule("surely", self.file.rescale(Sign.POSITIVE, text, c, one))
        known = self.rule("weak", one) if c else self.rule("zero_ge")
        opposite = self.notation.term(f"- {text}")
        return self.rule(
            "never", self.file.rescale(Sign.NONNEGATIVE, opposite, -c or fmpq(1), known)
        )

    def value(self, symbol: Polynomial) -> str:
        return self.values[min(symbol.variables)]

    def text(self, p: Polynomial) -> str:
        return self.notation.term(polynomial(p, self.names))
