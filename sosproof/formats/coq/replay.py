"""A Coq lemma for each step of a certificate, and a theorem for each of its claims.

The lemmas state every relation as `p >= 0`, `p > 0` or `p = 0`, with p divided by its content.
Then identities have whole coefficients, which `ring` compares by computation.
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
from sosproof.formats.coq import notation
from sosproof.formats.coq.notation import integer

SUFFIX = {Sign.NONNEGATIVE: "ge", Sign.POSITIVE: "gt", Sign.ZERO: "eq"}

# A positive weight, and a proof that what it multiplies is nonnegative.
Summand = tuple[fmpq, str]


class File:
    """What each step and each hypothesis is called, throughout the file."""

    def __init__(self, proved: Mapping[Step, Theorem], variables: Mapping[str, str]) -> None:
        self.proved, self.variables = proved, variables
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


class Proof:
    """Writes one step. A variable that its statement lacks may be anything, and is set to 0."""

    def __init__(self, file: File, step: Step) -> None:
        self.file, self.step = file, step
        self.conclusion = file.proved[step].conclusion
        variables, self.hypotheses = file.binders(step)
        self.names = {x: file.variables[x] for x in variables}
        self.bound = f" ({' '.join(self.names.values())} : R)" if variables else ""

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
        tactic = "field" if isinstance(step, Instance) else "ring"
        head = f"Lemma {self.file.steps[step]}{self.bound}{given}"
        return (
            f"{head} :\n  {self.whole(self.conclusion)}.\n"
            f"Proof.\n  refine {proof};\n  {tactic}.\nQed."
        )

    def theorem(self, title: str) -> str:
        labels = list(map(self.file.label, self.hypotheses))
        arguments = []
        for h, label in zip(self.hypotheses, labels, strict=True):
            known = f"(subtract_{SUFFIX[h.sign]} {label})" if isinstance(h, Relation) else label
            arguments.append(self.rescaled(h, known, 1 / content(h)))
        proof = self.applied(self.step, list(self.names.values()), arguments)
        claim, ratio = self.conclusion, content(self.conclusion)
        if isinstance(claim, Relation):
            left, right = (f"({side})" for side in notation.sides(claim, self.names))
            proof = rescale(claim.sign, f"({left} - {right})", ratio, proof)
            proof = f"(compare_{SUFFIX[claim.sign]} {left} {right} {proof})"
        else:
            proof = self.rescaled(claim, proof, ratio, fmpq(1))
        lines = [notation.statement(h, self.names) for h in (*self.hypotheses, claim)]
        stated = " ->\n  ".join(f"({s})" if s.startswith("forall ") else s for s in lines)
        return (
            f"Theorem {title}{self.bound} :\n  {stated}.\n"
            f"Proof.\n  refine {function(labels, proof)};\n  field.\nQed."
        )

    def identity(self, step: Identity) -> str:
        q, sign = self.primitive(step.conclusion.polynomial), step.conclusion.sign
        if sign is not Sign.ZERO:
            return self.inequality(step, q, step.terms, sign)
        converse = step.converse
        if converse is None:
            multiples = (term for term in step.terms if isinstance(term, Multiple))
            converse = tuple(Multiple(-term.factor, term.premise) for term in multiples)
        above = self.inequality(step, q, step.terms, Sign.NONNEGATIVE)
        below = self.inequality(step, f"(- {q})", converse, Sign.NONNEGATIVE)
        return f"(both_ways {above}\n  {below})"

    def inequality(self, step: Identity, q: str, terms: Sequence[Term], sign: Sign) -> str:
        strict, terms = self.strict_part(terms) if sign is Sign.POSITIVE else (None, terms)
        summands = [summand for term in terms for summand in self.summands(term)]
        weight, total = _sum(summands or [(fmpq(1), "zero_ge")])
        if strict:
            unit = weight.gcd(strict[0])
            parts = _scaled(strict[0] / unit, strict[1]), _weighed(weight / unit, total)
            weight, total = unit, tree("add_gt", parts)
        ratio = weight / (step.conclusion.polynomial.content * self.content(step.multiplier))
        total = (_scaled if strict else _weighed)(fmpq(ratio.p), total)
        multiplier = f"(whole_gt {integer(ratio.q)})"
        if step.multiplier:
            multiplier = _scaled(fmpq(ratio.q), self.use(step.multiplier))
        return f"(conclude_{SUFFIX[sign]} {q}\n    {multiplier}\n    {total} _)"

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
        proof = tree("mul_gt", list(map(self.use, term.premises)) or ["(whole_gt 1)"])
        rest = Product(Squares(squares[:i] + squares[i + 1 :]), term.premises)
        return (weight, proof), [*terms[:k], rest, *terms[k + 1 :]]

    def summands(self, term: Term) -> Iterator[Summand]:
        assert not isinstance(term, Summed), "an indexed proof is refused first"
        if isinstance(term, Product):
            squares = [(w, p) for w, p in explicit(term.sigma) if w and p]
            if squares:
                weight, sigma = _sum(
                    [(w * p.content**2, f"(square {self.primitive(p)})") for w, p in squares]
                )
                factors = [sigma, *map(self.weakly, term.premises)]
                yield weight * self.content(*term.premises), tree("mul_ge", factors)
            return
        known, scale = self.use(term.premise), self.content(term.premise)
        if isinstance(term, Multiple):
            rule = "multiple" if self.sign(term.premise) is Sign.ZERO else "ex_falso"
            yield scale * term.factor.content, f"({rule} {self.primitive(term.factor)} {known})"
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
                known = "(weak sign)" if sign else f"(multiple ({-1 if '<' in symbol else 1}) sign)"
            assumed = f"let {self.file.label(case)} := {self.rescaled(case, known, fmpq(1))}"
            branches.append(f"\n    (fun sign => {assumed} in {self.use(branch)})")
        return f"(by_sign {self.primitive(step.polynomial)}{''.join(branches)})"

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
                return f"(weak {self.use(step)})"
            case Sign.ZERO:
                return f"(Req_ge _ _ {self.use(step)})"
        return self.use(step)

    def applied(self, step: Step, values: list[str], proofs: list[str]) -> str:
        return f"({' '.join([self.file.steps[step], *values, *proofs])})"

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
            return rescale(wanted.sign, f"({notation.polynomial(rows[0][0], names)})", ratio, proof)
        v = notation.vector(len(rows))
        form = f"({notation.form(rows, names)})"
        return function(v, rescale(wanted.sign, form, ratio, f"({proof} {' '.join(v)})"))

    def whole(self, hypothesis: Hypothesis) -> str:
        if isinstance(hypothesis, Relation):
            return f"{self.primitive(hypothesis.polynomial)} {hypothesis.sign} 0"
        return notation.statement(type(hypothesis)(_divided(hypothesis)), self.names)

    def sign(self, step: Step) -> Sign:
        return self.file.proved[step].conclusion.sign

    def content(self, *steps: Step | None) -> fmpq:
        """The content of the product of their conclusions."""
        contents = (content(self.file.proved[step].conclusion) for step in steps if step)
        return reduce(mul, contents, fmpq(1))

    def primitive(self, p: Polynomial) -> str:
        return self.text(p / p.content)

    def text(self, p: Polynomial) -> str:
        return f"({notation.polynomial(p, self.names)})"

    def name(self, variable: str) -> str:
        return self.names.get(variable, "0")


def _gcd(polynomials: Sequence[Polynomial]) -> fmpq:
    return reduce(fmpq.gcd, (p.content for p in polynomials if p), fmpq()) or fmpq(1)


def content(hypothesis: Hypothesis) -> fmpq:
    return _gcd(hypothesis.entries)


def _divided(h: Hypothesis, unit: fmpq | None = None) -> tuple[tuple[Polynomial, ...], ...]:
    unit = unit or content(h)
    return tuple(tuple(p / unit for p in row) for row in h.rows)


def rescale(sign: Sign, wanted: str, ratio: fmpq, proof: str) -> str:
    return f"(rescale_{SUFFIX[sign]} {wanted} {integer(ratio.q)} {integer(ratio.p)} {proof} _)"


def _weighed(n: fmpq, proof: str) -> str:
    return proof if n == 1 else f"(weigh {integer(n.p)} {proof})"


def _scaled(n: fmpq, strict: str) -> str:
    return strict if n == 1 else f"(mul_gt (whole_gt {integer(n.p)}) {strict})"


def _sum(summands: Sequence[Summand]) -> Summand:
    """Add by halves. Taking out the common factor of each half keeps the numbers short."""
    if len(summands) == 1:
        return summands[0]
    half = len(summands) // 2
    (a, first), (b, second) = _sum(summands[:half]), _sum(summands[half:])
    unit = a.gcd(b)
    return unit, tree("add_ge", [_weighed(a / unit, first), _weighed(b / unit, second)])


def function(parameters: Sequence[str], body: str) -> str:
    return f"(fun {' '.join(parameters)} => {body})" if parameters else body


def tree(lemma: str, proofs: Sequence[str]) -> str:
    """A balanced tree of applications. Coq infers the type of every partial result."""
    if len(proofs) == 1:
        return proofs[0]
    half = len(proofs) // 2
    return f"({lemma} {tree(lemma, proofs[:half])}\n    {tree(lemma, proofs[half:])})"
