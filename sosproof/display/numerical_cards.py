"""The cards of the objects whose modules load NumPy or SciPy."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from sosproof.anticoncentration import Indicator
from sosproof.core.algebra import Polynomial, Variable, variable
from sosproof.core.algebra.array import Array
from sosproof.display import audits, mean_lists
from sosproof.display.cards import Card, parts
from sosproof.display.markup import element, fold, table
from sosproof.display.sentences import FEW, commas, some
from sosproof.display.sources import examined
from sosproof.estimators.auditing.api import Audit
from sosproof.estimators.decoding.certified_means.api import CertifiedMeans
from sosproof.estimators.decoding.programs import DecodingSDP
from sosproof.estimators.decoding.trace import Trace
from sosproof.lemmas import Chain, Proof
from sosproof.moments.expectation import Pseudoexpectation
from sosproof.systems import Constraint, Relaxation, System
from sosproof.systems.report import Report


@parts.register
def _array(array: Array, card: Card) -> Iterator[str]:
    yield card.heading("Array", f"of shape {array.shape}")
    yield card.value(array)


@parts.register
def _system(system: System, card: Card) -> Iterator[str]:
    yield card.heading("System", f"of degree {system.degree} in {_variables(system.variables)}")
    yield _constraints(list(system.constraints.values()), card)


@parts.register
def _constraint(constraint: Constraint, card: Card) -> Iterator[str]:
    yield _constraints([constraint], card)


@parts.register
def _decoding(program: DecodingSDP, card: Card) -> Iterator[str]:
    yield card.heading(type(program).__name__, "minimise Σ Ẽ[wᵢ]² over a relaxation of")
    yield from _system(program.system, card)


@parts.register
def _relaxation(relaxation: Relaxation, card: Card) -> Iterator[str]:
    size = relaxation.size
    yield card.heading("Relaxation", f"of degree {size.degree} in {size.variables:,} variables")
    blocks = sorted(Counter(size.sides).items(), reverse=True)
    yield card.listing(blocks, lambda b: (f"{b[1]:,}", f"{b[0]:,} × {b[0]:,}"), "blocks", "size")
    memory = f"about {size.bytes // 10**6 + 1:,} MB"
    note = f"{size.moments:,} moments and {memory}, before equations and pruning shrink it"
    yield element("p", note, "quiet")
    if relaxation.unused:
        yield element("p", f"It cannot use: {card.value(', '.join(relaxation.unused))}")


@parts.register
def _pseudoexpectation(pE: Pseudoexpectation, card: Card) -> Iterator[str]:
    kind = "exact" if pE.is_exact else "in floating point, and so no proof"
    where = f"of degree {pE.degree} in {_variables(pE.variables)}; {kind}"
    yield card.heading("Pseudoexpectation", where)
    # A few of each vector, so that a long one hides no other.
    seen: Counter[str] = Counter()
    some_of_each = []
    for name in pE.variables:
        seen[stem := Variable.named(name).stem] += 1
        if seen[stem] <= FEW - 2:
            some_of_each.append(variable(name))
    z = [Polynomial.of(1), *some_of_each[: FEW + 2]]
    rows = (
        [
            card.value(p),
            *(f"{round(pE(p * q), 9) + 0:.4g}" if pE.holds(p * q) else "·" for q in z),
        ]
        for p in z
    )
    yield table(rows, ["Ẽ[row·column]", *map(card.value, z)])
    if not pE.holds([p * q for p in z for q in z]):
        yield element("p", "A dot is a moment that it does not hold.", "quiet")
    if hidden := len(pE.variables) + 1 - len(z):
        yield element("p", f"... and {hidden:,} more variables", "quiet")


@parts.register
def _report(report: Report, card: Card) -> Iterator[str]:
    def row(name: str) -> Iterable[str]:
        return card.value(name), "not held" if report[name] is None else f"{report[name]:.1e}"

    yield card.listing(list(report), row, "constraint", "violation")


@parts.register
def _trace(trace: Trace, card: Card) -> Iterator[str]:
    def row(r: Any) -> Iterable[str]:
        given = card.detail.values({f"w[{j}]": b for j, b in r.path})
        return card.sentence(given), *map(card.value, (r.probability, r.variance, r.rho, r.how))

    yield card.listing(trace, row, "given", "probability", "variance", "ρ", "how")


@parts.register
def _proof(proof: Proof, card: Card) -> Iterator[str]:
    yield card.heading("Proof", "in progress, which knows")
    known = list(proof._context.known)
    yield card.listing(known[::-1], lambda fact: [card.value(fact)])


@parts.register
def _chain(chain: Chain, card: Card) -> Iterator[str]:
    yield card.heading("Chain", "whose links are")
    yield card.listing(chain.links, lambda link: [card.value(link.conclusion)])
    yield element("p", f"now at {card.value(chain.end)}")


@parts.register
def _indicator(I: Indicator, card: Card) -> Iterator[str]:
    yield card.heading("Indicator", f"of degree {I.degree} ({I.method})")
    yield card.facts({"I(z)": I.polynomial, "η": I.eta, "c": I.c, "cη": I.c * I.eta})
    yield fold("the three conditions", card.view(examined(I), folded=True))


@parts.register
def _audit(audit: Audit, card: Card) -> Iterator[str]:
    yield card.heading("Audit", audit.reason)
    yield table((map(card.value, row) for row in audits.rows(audit)), audits.HEAD)
    yield element("p", "<br>".join(audits.LEGEND), "quiet")


@parts.register
def _mean_list(found: CertifiedMeans, card: Card) -> Iterator[str]:
    yield card.heading("Certified means", found.reason)
    rows = [] if found.is_empty else list(mean_lists.rows(found))
    yield card.listing(rows, lambda row: map(card.value, row), *mean_lists.HEAD)


def _constraints(constraints: Sequence[Constraint], card: Card) -> str:
    def row(c: Constraint) -> Iterable[str]:
        # A family with arguments is not expanded: it may have a million terms.
        relations = [] if c.arguments else c.relations
        shown = some(([card.detail.formula(r)] for r in relations), len(relations), 2)
        return card.value(c.name), str(c.degree), card.sentence(commas(shown) or [c.summary])

    return card.listing(constraints, row, "constraint", "degree", "says")


def _variables(names: Sequence[str]) -> str:
    """As `x, w (50)`: a vector goes by its name and its length."""
    groups = Counter(Variable.named(name).stem or name for name in names)
    listed = [f"{stem} ({n:,})" if n > 1 else stem for stem, n in islice(groups.items(), FEW)]
    if len(groups) > FEW:
        listed.append(f"... ({len(names):,} in all)")
    return ", ".join(listed) or "no variables"
