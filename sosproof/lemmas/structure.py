"""A proof as a graph, and flattened to one identity."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, reduce
from typing import Any

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, product, total
from sosproof.core.algebra.terms import MAX_TERMS
from sosproof.core.kernel import (
    Assume,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    Squares,
    Step,
    Term,
    Theorem,
    derive,
)
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.statements import require_fixed_sizes
from sosproof.core.kernel.steps import Summand, premises, summand
from sosproof.errors import InputError, TooLarge
from sosproof.exact.terms import ONE, rescaled, square_count, squares, times
from sosproof.lemmas.steps import as_theorem, checked, relation_of


def graph(theorem: Theorem) -> Any:
    """The steps of a proof, with an edge from each premise to its use.

    Parameters
    ----------
    theorem : Theorem

    Returns
    -------
    networkx.DiGraph
        Nodes are numbered as the steps of the saved file, and have a `rule` and a `theorem`.
    """
    import networkx

    proved = derive([as_theorem(theorem).step], theorem.parameters)
    number = {step: i for i, step in enumerate(proved)}
    dag = networkx.DiGraph()
    for step, i in number.items():
        dag.add_node(i, rule=type(step).__name__.lower(), theorem=proved[step])
        dag.add_edges_from((number[premise], i) for premise in premises(step))
    return dag


def flatten(theorem: Theorem) -> Theorem:
    """The same theorem, proved by one identity in its hypotheses. Its degree is then exact.

    Parameters
    ----------
    theorem : Theorem
        Its proof must have no index, no case split and no multiplier but a number.
    """
    claim = relation_of(theorem)
    proved = derive([theorem.step], theorem.parameters)
    require_fixed_sizes(proved)
    flattener = _Flattener(proved)
    up, down = flattener.flat[theorem.step]
    converse = None if down is None or _is_ideal(up) else tuple(down)
    return checked(Identity(claim, tuple(up), converse=converse), (), theorem.parameters)


# Terms in hypotheses alone that add up to a step's polynomial; and for an equation, to minus it.
Flat = tuple[list[Summand], list[Summand] | None]


class _Flattener:
    def __init__(self, proved: Mapping[Step, Theorem]) -> None:
        self.assumed: Callable[[Hypothesis], Assume] = cache(Assume)
        self.flat: dict[Step, Flat] = {}
        self.proved = proved
        for step in proved:
            self.flat[step] = self.step(step)

    def step(self, step: Step) -> Flat:
        match step:
            case Assume():
                return self.hypothesis(step.hypothesis)
            case Identity() if (unit := self.unit(step)) > 0:
                converse = step.converse
                if converse is None and step.conclusion.sign is Sign.ZERO:
                    converse = tuple(rescaled(term, fmpq(-1)) for term in step.terms)

                def scaled(terms: Sequence[Term]) -> list[Summand]:
                    own = terms if unit == 1 else [rescaled(term, 1 / unit) for term in terms]
                    return self.terms(own, self.flat.__getitem__)

                return scaled(step.terms), None if converse is None else scaled(converse)
            case Instance():
                proofs = {self.proved[d].conclusion: self.flat[d] for d in step.discharges}

                @cache
                def resolve(premise: Step) -> Flat:
                    assert isinstance(premise, Assume)
                    hypothesis = premise.hypothesis.substitute(step.substitution)
                    return proofs.get(hypothesis) or self.hypothesis(hypothesis)

                def instance(terms: list[Summand]) -> list[Summand]:
                    return self.terms(
                        tuple(_substituted(t, step.substitution) for t in terms), resolve
                    )

                up, down = self.flat[step.lemma]
                return instance(up), None if down is None else instance(down)
        raise InputError("a proof with a multiplier or a case split is no single sum")

    def unit(self, step: Identity) -> fmpq:
        """Its multiplier if that is a number, and otherwise 0."""
        m = self.proved[step.multiplier].conclusion.entries[0] if step.multiplier else ONE
        return fmpq() if m.degree else m.constant

    def hypothesis(self, hypothesis: Hypothesis) -> Flat:
        step = self.assumed(hypothesis)
        if hypothesis.sign is Sign.ZERO:
            return [Multiple(ONE, step)], [Multiple(-ONE, step)]
        return [times(1, step) if isinstance(hypothesis, Relation) else MatrixTerm((), step)], None

    def terms(self, terms: Sequence[Term], resolve: Callable[[Step], Flat]) -> list[Summand]:
        return [flat for term in terms for flat in self.term(summand(term), resolve)]

    def term(self, term: Summand, resolve: Callable[[Step], Flat]) -> list[Summand]:
        match term:
            case Product():
                if len(term.premises) == 1 and explicit(term.sigma) == [(fmpq(1), ONE)]:
                    return resolve(term.premises[0])[0]
                start: list[Summand] = [squares(explicit(term.sigma))]
                return reduce(_product, (resolve(premise)[0] for premise in term.premises), start)
            case MatrixTerm():
                (matrix,) = resolve(term.premise)[0]
                assert isinstance(matrix, MatrixTerm)
                return [MatrixTerm(term.vectors, matrix.premise)]
        h, (up, down) = term.factor, resolve(term.premise)
        if down is not None and _is_ideal(up):
            return [Multiple(h * t.factor, t.premise) for t in up if isinstance(t, Multiple)]
        # h is a difference of squares. A contradiction is the negative of 1.
        plus, minus = (squares([(fmpq(1, 4), h + sign)]) for sign in (1, -1))
        return _product([plus], up) + _product([minus], [times(1)] if down is None else down)


def _is_ideal(terms: list[Summand]) -> bool:
    return all(isinstance(term, Multiple) for term in terms)


def _substituted(term: Summand, values: Mapping[str, Polynomial]) -> Summand:
    match term:
        case Product():
            pairs = ((w, p.substitute(values)) for w, p in explicit(term.sigma))
            return squares(pairs, *term.premises)
        case Multiple():
            return Multiple(term.factor.substitute(values), term.premise)
    vectors = tuple((w, tuple(p.substitute(values) for p in u)) for w, u in term.vectors)
    return MatrixTerm(vectors, term.premise)


def _product(left: list[Summand], right: list[Summand]) -> list[Summand]:
    if square_count(left) * square_count(right) > MAX_TERMS:
        raise TooLarge(f"the flat proof would be past the limit of {MAX_TERMS:,} squares")
    return [term for a in left for b in right for term in _times(a, b)]


def _times(a: Summand, b: Summand) -> Iterator[Summand]:
    if isinstance(a, Multiple):
        yield Multiple(a.factor * _value(b), a.premise)
    elif isinstance(b, Multiple) or (isinstance(a, MatrixTerm) and isinstance(b, Product)):
        yield from _times(b, a)
    elif isinstance(a, Product) and isinstance(b, Product):
        pairs = ((v * w, p * q) for v, p in explicit(a.sigma) for w, q in explicit(b.sigma))
        yield Product(Squares(tuple(pairs)), a.premises + b.premises)
    elif isinstance(a, Product) and isinstance(b, MatrixTerm) and not a.premises:
        vectors = (
            (v * w, tuple(p * x for x in u)) for v, p in explicit(a.sigma) for w, u in b.vectors
        )
        yield MatrixTerm(tuple(vectors), b.premise)
    else:
        raise InputError("no term holds a matrix inequality times another inequality")


def _value(term: Summand) -> Polynomial:
    steps = term.premises if isinstance(term, Product) else (term.premise,)
    hypotheses = [step.hypothesis for step in steps if isinstance(step, Assume)]
    if isinstance(term, MatrixTerm):
        (matrix,) = hypotheses
        assert not isinstance(matrix, Relation)
        return total(w * matrix.form(u) for w, u in term.vectors)
    first = term.factor if isinstance(term, Multiple) else term.sigma.expand()
    return product([first, *(g.rows[0][0] for g in hypotheses)])
