"""An indexed proof as an ordinary one of degree 1, in a variable for each monomial.

A Gram block says that a matrix of monomials is semidefinite, which is then a hypothesis like any
other. So reductions, solvers and rounding need to know nothing of indices.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations_with_replacement

from flint import fmpq

from sosproof.core.algebra import MatrixInequality, Monomial, Polynomial, Relation, Sign, total
from sosproof.core.algebra.polynomial import SUMS
from sosproof.core.algebra.sums import tensors
from sosproof.core.algebra.sums.components import Index
from sosproof.core.kernel import MatrixTerm, Multiple, Product, Step, Term
from sosproof.core.kernel.steps import Summand, cited, summand
from sosproof.exact.evident import restated
from sosproof.exact.facts import Fact
from sosproof.exact.matching import Consequence
from sosproof.exact.rewriting import Rewriter
from sosproof.exact.terms import ZERO, over, squares
from sosproof.search.attempts import Attempt
from sosproof.search.indexed.bases import Block, Vector
from sosproof.search.options import Options
from sosproof.search.shortening import shortened
from sosproof.sos.conic import ConicForm
from sosproof.sos.feasibility import FeasibilitySearch
from sosproof.sos.program import AffinePolynomial
from sosproof.sos.scaling import IDENTITY


class Linearization:
    def __init__(self, claim: Relation, blocks: Sequence[Block], rewriter: Rewriter) -> None:
        self.claim, self.rewriter = claim, rewriter
        self.names: dict[Monomial, Monomial] = {(): ()}
        self.met: list[Polynomial] = []
        self.target = self.linear(claim.polynomial)
        self.blocks: dict[Step, Block] = {}
        self.overlaps: dict[Step, Consequence] = {}
        self.facts: list[Fact] = []
        for relation, block in {self.relation(block): block for block in blocks[::-1]}.items():
            if any(relation.entries) or block.is_strict:
                self.facts.insert(0, Fact.assumed(relation))
                self.blocks[self.facts[0].step] = block
        for rest, overlap in rewriter.overlaps(self.met).items():
            self.facts.append(Fact.assumed(self.linear(rest) == 0))
            self.overlaps[self.facts[-1].step] = overlap

    def solution(self, solver: str | None) -> Sequence[Term] | None:
        """The terms of a proof of degree 1."""
        if step := restated(Relation(self.target, self.claim.sign), self.facts):
            return step.terms
        target, options = AffinePolynomial(self.target), Options(1, solver=solver)
        attempt = Attempt(target, self.facts, 1, options, self.claim.sign, ", for every size")
        reduced = attempt.reduced()
        found = reduced and FeasibilitySearch(ConicForm(reduced)).solution()
        return shortened(attempt, found.terms[0] or (), IDENTITY) if found else None

    def linear(self, p: Polynomial) -> Polynomial:
        self.met.append(p)
        names, terms = self.names, self.rewriter.remainder(p).terms
        return Polynomial({names.setdefault(m, (f"m{len(names)}",)): c for m, c in terms.items()})

    def relation(self, block: Block) -> Relation | MatrixInequality:
        rows = [[ZERO] * len(block.basis) for _ in block.basis]
        entries: dict[Polynomial, Polynomial] = {}
        for (a, u), (b, v) in combinations_with_replacement(enumerate(block.basis), 2):
            if (p := block.form(u, v)) not in entries:
                entries[p] = self.linear(tensors.summed(p, block.labels))
            rows[a][b] = rows[b][a] = entries[p]
        if rows[1:]:
            return MatrixInequality(tuple(map(tuple, rows)))
        return Relation(rows[0][0], Sign.POSITIVE if block.is_strict else Sign.NONNEGATIVE)

    def invert(self, terms: Sequence[Term]) -> tuple[Term, ...]:
        """The indexed terms that those of the attempt stand for."""
        meaning = {x[0]: Polynomial({m: fmpq(1)}, SUMS) for m, x in self.names.items() if m}
        found, values, multiples = list[Term](), [], []
        for term in map(summand, terms):
            if isinstance(term, Multiple):
                multiples.append((term.factor.substitute(meaning), self.overlaps[term.premise]))
            elif isinstance(term, Product) and not term.premises:
                found.append(term)
                values.append(term.sigma.expand())
            else:
                block = self.blocks[cited(term)[0]]
                vectors = list(_vectors(term, block))
                values += (tensors.summed(w * block.form(u, u), block.labels) for w, u in vectors)
                found += _terms(block, vectors)
        return *found, *self.rewriter.divide(self.claim.polynomial - total(values), multiples)[1]


def _vectors(term: Product | MatrixTerm, block: Block) -> Iterator[tuple[fmpq, Vector]]:
    """With coprime whole coefficients."""
    if isinstance(term, Product):
        yield term.sigma.expand().constant, block.basis[0]
        return
    for weight, mix in term.vectors:
        columns = zip(*block.basis, strict=True)
        u = [total(z * c.constant for z, c in zip(zs, mix, strict=True)) for zs in columns]
        if weight and any(u):
            unit = reduce(fmpq.gcd, (p.content for p in u if p))
            yield weight * unit * unit, tuple(p / unit for p in u)


def _terms(block: Block, vectors: Sequence[tuple[fmpq, Vector]]) -> Iterator[Term]:
    """Each square is averaged over just the labels that occur."""
    placed = {j for _, renaming in block.premises for _, j in renaming}
    groups: dict[tuple[Index, ...], list[tuple[fmpq, Vector]]] = defaultdict(list)
    for weight, u in vectors:
        used = placed.union(*(p.free_indices for p in u))
        groups[tuple(i for i in block.labels if i in used)].append((weight, u))
    steps = [fact.step for fact, _ in block.premises]
    for labels, own in groups.items():
        term: Summand = (
            MatrixTerm(tuple(own), *steps)
            if block.matrix is not None
            else squares(((w, u[0]) for w, u in own), *steps)
        )
        sizes = {size: k - sum(i.size == size for i in labels) for size, k in block.sizes}
        yield over(term, labels, [dict(renaming) for _, renaming in block.premises], sizes)
