"""A lemma for each step of a certificate, and a theorem for each of its claims.

The lemmas state every relation as `p >= 0`, `p > 0` or `p = 0`, with p divided by its content.
Then identities have whole coefficients, which a proof assistant compares by computation.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from operator import mul

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, compare, variables_of
from sosproof.core.kernel import (
    Assume,
    Cases,
    Identity,
    Instance,
    Multiple,
    Product,
    Squares,
    Step,
    Term,
    Theorem,
)
from sosproof.core.kernel.rules import SIGNS
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.steps import Summed
from sosproof.formats.replay.notation import (
    Notation,
    abstraction,
    bare,
    form,
    integer,
    polynomial,
    sides,
    vector,
)

SUFFIX = {Sign.NONNEGATIVE: "ge", Sign.POSITIVE: "gt", Sign.ZERO: "eq"}

# A positive weight, and a proof that what it multiplies is nonnegative.
Summand = tuple[fmpq, str]


class File:
    """What each step and each hypothesis is called throughout the file, and how rules combine."""

    def __init__(
        self, proved: Mapping[Step, Theorem], variables: Mapping[str, str], notation: Notation
    ) -> None:
        self.proved, self.variables, self.notation = proved, variables, notation
        self.rule = notation.rule
        self.steps = {step: f"step{i}" for i, step in enumerate(proved)}
        self.numbers: dict[Hypothesis, int] = {}
        self.binders = cache(self._binders)

    def number(self, hypothesis: Hypothesis) -> int:
        return self.numbers.setdefault(hypothesis, len(self.numbers))

    def label(self, hypothesis: Hypothesis) -> str:
        return f"hyp{self.number(hypothesis)}"

    def _binders(self, step: Step) -> tuple[list[str], list[Hypothesis]]:
        """The variables and hypotheses that a step's lemma takes, in order."""
        theorem = self.proved[step]
        for hypothesis in sorted((h for h in theorem.hypotheses if h not in self.numbers), key=str):
            self.number(hypothesis)
        hypotheses = sorted(theorem.hypotheses, key=self.number)
        return variables_of([theorem.conclusion, *hypotheses]), hypotheses

    def rescale(self, sign: Sign, wanted: str, ratio: fmpq, proof: str) -> str:
        scale = integer(ratio.q), integer(ratio.p)
        return self.rule(f"rescale_{SUFFIX[sign]}", wanted, *scale, proof, self.notation.identity)

    def weighed(self, n: fmpq, proof: str) -> str:
        return proof if n == 1 else self.rule("weigh", integer(n.p), proof)

    def positive(self, n: fmpq) -> str:
        return self.rule("whole_gt", integer(n.p))

    def scaled(self, n: fmpq, strict: str) -> str:
        return strict if n == 1 else self.rule("mul_gt", self.positive(n), strict)

    def sum(self, summands: Sequence[Summand]) -> Summand:
        """Add by halves. Taking out the common factor of each half keeps the numbers short."""
        if len(summands) == 1:
            return summands[0]
        half = len(summands) // 2
        (a, first), (b, second) = self.sum(summands[:half]), self.sum(summands[half:])
        unit = a.gcd(b)
        parts = self.weighed(a / unit, first), self.weighed(b / unit, second)
        return unit, self.tree("add_ge", parts)

    def tree(self, rule: str, proofs: Sequence[str]) -> str:
        """A balanced tree of applications, as the type of every partial result is inferred."""
        if len(proofs) == 1:
            return proofs[0]
        half = len(proofs) // 2
        first, second = self.tree(rule, proofs[:half]), self.tree(rule, proofs[half:])
        return self.rule(rule, f"{first}\n   ", second)


class Proof:
    """Writes one step. A variable that its statement lacks may be anything, and is set to 0."""

    def __init__(self, file: File, step: Step) -> None:
        self.file, self.step, self.notation, self.rule = file, step, file.notation, file.rule
        self.conclusion = file.proved[step].conclusion
        variables, self.hypotheses = file.binders(step)
        self.names = {x: file.variables[x] for x in variables}
        self.bound = (
            f" ({' '.join(self.names.values())} : {self.notation.field})" if variables else ""
        )

    def lemma(self) -> str:
        match step := self.step:
            case Assume():
                proof = self.use(step)
            case Identity():
                proof = self.identity(step)
            case Instance():
                proof = self.instance(step)
            case Cases():
                proof = self.cases(step)
        given = "".join(f"\n  ({self.file.label(h)} : {self.whole(h)})" for h in self.hypotheses)
        head = f"{self.file.steps[step]}{self.bound}{given}"
        fractions = isinstance(step, Instance)
        return self.notation.lemma(head, self.whole(self.conclusion), proof, fractions)

    def theorem(self, title: str) -> str:
        labels = list(map(self.file.label, self.hypotheses))
        arguments = []
        for h, label in zip(self.hypotheses, labels, strict=True):
            is_relation = isinstance(h, Relation)
            known = self.rule(f"subtract_{SUFFIX[h.sign]}", label) if is_relation else label
            arguments.append(self.rescaled(h, known, 1 / content(h)))
        proof = self.applied(self.step, list(self.names.values()), arguments)
        claim, ratio = bare(self.conclusion), content(self.conclusion)
        if isinstance(claim, Relation):
            left, right = map(self.text, sides(claim))
            difference = self.notation.term(f"{left} - {right}")
            proof = self.file.rescale(claim.sign, difference, ratio, proof)
            proof = self.rule(f"compare_{SUFFIX[claim.sign]}", left, right, proof)
        else:
            proof = self.rescaled(claim, proof, ratio, fmpq(1))
        stated = self.notation.sequent([*map(bare, self.hypotheses), claim], self.names)
        return self.notation.theorem(title, self.bound, stated, abstraction(labels, proof))

    def identity(self, step: Identity) -> str:
        q, sign = self.primitive(step.conclusion.polynomial), step.conclusion.sign
        if sign is not Sign.ZERO:
            return self.inequality(step, q, step.terms, sign)
        converse = step.converse
        if converse is None:
            multiples = (term for term in step.terms if isinstance(term, Multiple))
            converse = tuple(Multiple(-term.factor, term.premise) for term in multiples)
        above = self.inequality(step, q, step.terms, Sign.NONNEGATIVE)
        below = self.inequality(step, self.notation.term(f"- {q}"), converse, Sign.NONNEGATIVE)
        return self.rule("both_ways", f"{above}\n ", below)

    def inequality(self, step: Identity, q: str, terms: Sequence[Term], sign: Sign) -> str:
        strict, terms = self.strict_part(terms) if sign is Sign.POSITIVE else (None, terms)
        summands = [summand for term in terms for summand in self.summands(term)]
        weight, total = self.file.sum(summands or [(fmpq(1), self.rule("zero_ge"))])
        if strict:
            unit = weight.gcd(strict[0])
            parts = (
                self.file.scaled(strict[0] / unit, strict[1]),
                self.file.weighed(weight / unit, total),
            )
            weight, total = unit, self.file.tree("add_gt", parts)
        ratio = weight / (step.conclusion.polynomial.content * self.content(step.multiplier))
        total = (self.file.scaled if strict else self.file.weighed)(fmpq(ratio.p), total)
        multiplier = self.file.positive(fmpq(ratio.q))
        if step.multiplier:
            multiplier = self.file.scaled(fmpq(ratio.q), self.use(step.multiplier))
        lines = f"{q}\n    {multiplier}\n    {total}"
        return self.rule(f"conclude_{SUFFIX[sign]}", lines, self.notation.identity)

    def strict_part(self, terms: Sequence[Term]) -> tuple[Summand, list[Term]]:
        """A constant square whose premises are all strict, and the terms without it."""
        k, term, squares, i = next(
            (k, term, term.sigma.squares, i)
            for k, term in enumerate(terms)
            if isinstance(term, Product) and isinstance(term.sigma, Squares)
            if all(self.sign(premise) is Sign.POSITIVE for premise in term.premises)
            for i, (w, p) in enumerate(term.sigma.squares)
            if w and p and not p.degree
        )
        weight = squares[i][0] * squares[i][1].constant ** 2 * self.content(*term.premises)
        factors = list(map(self.use, term.premises)) or [self.file.positive(fmpq(1))]
        proof = self.file.tree("mul_gt", factors)
        rest = Product(Squares(squares[:i] + squares[i + 1 :]), term.premises)
        return (weight, proof), [*terms[:k], rest, *terms[k + 1 :]]

    def summands(self, term: Term) -> Iterator[Summand]:
        assert not isinstance(term, Summed), "an indexed proof is refused first"
        if isinstance(term, Product):
            squares = [(w, p) for w, p in explicit(term.sigma) if w and p]
            if squares:
                weight, sigma = self.file.sum(
                    [(w * p.content**2, self.rule("square", self.primitive(p))) for w, p in squares]
                )
                factors = [sigma, *map(self.weakly, term.premises)]
                yield weight * self.content(*term.premises), self.file.tree("mul_ge", factors)
            return
        known, scale = self.use(term.premise), self.content(term.premise)
        if isinstance(term, Multiple):
            rule = "multiple" if self.sign(term.premise) is Sign.ZERO else "ex_falso"
            yield scale * term.factor.content, self.rule(rule, self.primitive(term.factor), known)
            return
        for weight, u in term.vectors:
            if weight:
                size = _gcd(u)
                entries = " ".join(self.text(p / size) for p in u)
                yield weight * scale * size**2, f"({known} {entries})"

    def instance(self, step: Instance) -> str:
        values = step.substitution
        variables, hypotheses = self.file.binders(step.lemma)
        proofs = {self.file.proved[d].conclusion: d for d in step.discharges}
        # In the lemma's own statement, each variable reads as the polynomial put in for it.
        inner = {x: self.text(values[x]) if x in values else self.name(x) for x in variables}
        arguments = []
        for original in hypotheses:
            h = original.substitute(values)
            known = self.use(proofs[h]) if h in proofs else self.file.label(h)
            if not original.variables.isdisjoint(values):
                ratio = content(h) / content(original)
                known = self.rescaled(original, known, ratio, names=inner)
            arguments.append(known)
        proof = self.applied(step.lemma, list(inner.values()), arguments)
        ratio = self.content(step.lemma) / content(self.conclusion)
        return self.rescaled(self.conclusion, proof, ratio)

    def cases(self, step: Cases) -> str:
        branches = []
        for sign in (1, 0, -1):
            symbol, branch = next(b for b in step.branches if sign in SIGNS[b[0]])
            case = compare(step.polynomial, symbol, Polynomial({}))
            known = "sign"
            if case.sign is Sign.NONNEGATIVE:
                factor = self.notation.term("-1" if "<" in symbol else "1")
                known = self.rule("weak", known) if sign else self.rule("multiple", factor, known)
            assumed = self.rescaled(case, known, fmpq(1))
            body = self.notation.let(self.file.label(case), assumed, self.use(branch))
            branches.append(abstraction(["sign"], body))
        return self.rule("by_sign", "\n    ".join([self.primitive(step.polynomial), *branches]))

    def use(self, step: Step) -> str:
        """A proof of an earlier step's conclusion, from the hypotheses at hand."""
        if isinstance(step, Assume):
            return self.file.label(step.hypothesis)
        variables, hypotheses = self.file.binders(step)
        labels = list(map(self.file.label, hypotheses))
        return self.applied(step, list(map(self.name, variables)), labels)

    def weakly(self, step: Step) -> str:
        match self.sign(step):
            case Sign.POSITIVE:
                return self.rule("weak", self.use(step))
            case Sign.ZERO:
                return self.rule("weak_eq", self.use(step))
        return self.use(step)

    def applied(self, step: Step, values: list[str], proofs: list[str]) -> str:
        return self.rule(self.file.steps[step], *values, *proofs)

    def rescaled(
        self,
        wanted: Hypothesis,
        proof: str,
        ratio: fmpq,
        unit: fmpq | None = None,
        names: Mapping[str, str] | None = None,
    ) -> str:
        """A proof of `wanted` divided by `unit`, which is `ratio` times what `proof` shows."""
        rows, names = _divided(wanted, unit), self.names if names is None else names
        if isinstance(wanted, Relation):
            value = self.notation.term(polynomial(rows[0][0], names))
            return self.file.rescale(wanted.sign, value, ratio, proof)
        v, value = vector(len(rows)), self.notation.term(form(rows, names))
        at_v = f"({proof} {' '.join(v)})"
        return abstraction(v, self.file.rescale(wanted.sign, value, ratio, at_v))

    def whole(self, hypothesis: Hypothesis) -> str:
        if isinstance(hypothesis, Relation):
            sign = self.notation.operator(hypothesis.sign)
            return f"{self.primitive(hypothesis.polynomial)} {sign} 0"
        rows = _divided(hypothesis)
        return self.notation.semidefinite(len(rows), self.notation.term(form(rows, self.names)))

    def sign(self, step: Step) -> Sign:
        return self.file.proved[step].conclusion.sign

    def content(self, *steps: Step | None) -> fmpq:
        """The content of the product of their conclusions."""
        contents = (content(self.file.proved[step].conclusion) for step in steps if step)
        return reduce(mul, contents, fmpq(1))

    def primitive(self, p: Polynomial) -> str:
        return self.text(p / p.content)

    def text(self, p: Polynomial) -> str:
        return self.notation.term(polynomial(p, self.names))

    def name(self, variable: str) -> str:
        return self.names.get(variable, "0")


def _gcd(polynomials: Sequence[Polynomial]) -> fmpq:
    return reduce(fmpq.gcd, (p.content for p in polynomials if p), fmpq()) or fmpq(1)


def content(hypothesis: Hypothesis) -> fmpq:
    return _gcd(hypothesis.entries)


def _divided(h: Hypothesis, unit: fmpq | None = None) -> tuple[tuple[Polynomial, ...], ...]:
    unit = unit or content(h)
    return tuple(tuple(p / unit for p in row) for row in h.rows)
