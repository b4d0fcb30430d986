"""Formulas with values for their unknowns, and a certificate that states them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from sosproof.core.algebra import (
    Hypothesis,
    MatrixInequality,
    Polynomial,
    Relation,
    logic,
    symbols,
    variable,
)
from sosproof.core.kernel import Certificate, Instance, Step
from sosproof.core.syntax import Reader
from sosproof.core.syntax.lowering import plain, symbols_in
from sosproof.core.verification.checking import examine
from sosproof.errors import InputError, InvalidCertificate
from sosproof.search.unknowns.problem import Claim

Values = Mapping[str, object]


def put_in(p: Polynomial, values: Values) -> Polynomial:
    """Inside its quotients, roots and the like too."""
    if not p.symbols:
        return p.substitute(values)
    return symbols.rewritten(p, {x: Polynomial.of(value) for x, value in values.items()}, [])


def with_values(relation: Hypothesis, values: Values) -> Hypothesis:
    """It keeps its sides and its connectives."""
    if isinstance(relation, Relation):
        changed = logic.rebuilt(relation, lambda p: put_in(p, values))
        return relation if changed == relation else changed
    return MatrixInequality(tuple(tuple(put_in(p, values) for p in row) for row in relation.rows))


def as_written(certificate: Certificate, claims: Sequence[Claim], values: Values) -> Certificate:
    """With the claims at these values as its subject, if one statement can hold them all.

    A statement has one list of hypotheses. It must also lower to the theorems, which can fail if
    a value turns a formula into one of another kind, as 0 does for c in 1/(x*y + c).
    """
    assert isinstance(certificate.content, Mapping)
    with suppress(InputError, InvalidCertificate):
        stated, lists = [], []
        for c in claims:
            relation = with_values(c.relation, values)
            if isinstance(relation, MatrixInequality):
                relation = relation.form(list(map(variable, c.axes))) >= 0
            stated.append(relation)
            if relation.degree:
                own = (with_values(g, values) for g in c.given)
                lists.append([g for g in own if g.degree or not g.holds_at({})])
        (reader := Reader()).problem(stated, lists[:1])
        if reader.statement and all(set(own) == set(lists[0]) for own in lists):
            found = symbols_in(p for c in claims for r in (c.relation, *c.given) for p in r.entries)
            names = {str(s): plain(put_in(symbols.as_polynomial(s), values)) for s in found}
            renamed = {x: p for x, p in names.items() if p.terms != {(x,): 1}}
            content: dict[str, Step] = {
                name: Instance(step, renamed) if renamed else step
                for name, step in certificate.content.items()
            }
            examine(result := Certificate(content, subject=reader.statement.subject()))
            return result
    return certificate
