"""What a notebook shows for each object: all of a small one, and a summary of a large one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from fractions import Fraction
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

from sosproof.algebra import Hypothesis, Polynomial, printing, rational, variable
from sosproof.display.explorer import Explorer
from sosproof.display.formulas import shortened
from sosproof.display.markup import element, fold, styled, table
from sosproof.display.walk import FEW, Detail, commas, examined, some
from sosproof.errors import InvalidCertificate
from sosproof.kernel import Certificate, Theorem
from sosproof.prover.results import Answer, Optimum
from sosproof.shown import Shown
from sosproof.syntax import Reader

if TYPE_CHECKING:
    from sosproof.anticoncentration import Indicator
    from sosproof.estimators.decoding.trace import Trace
    from sosproof.lemmas import Chain, Proof
    from sosproof.prover.batch import Batch
    from sosproof.pseudo import Pseudoexpectation
    from sosproof.systems import Constraint, Relaxation, System
    from sosproof.systems.report import Report

NOTEBOOK = Detail(width=200, lines=40, squares=40)
ROWS = 20


def card(thing: object) -> str:
    """The HTML of any public object."""
    return styled(_Cards(NOTEBOOK).card(thing))


def plain(thing: object) -> str:
    """The text that goes with a card."""
    width = 10 * NOTEBOOK.width
    if isinstance(thing, Polynomial | Hypothesis):
        return shortened(thing, width)
    return printing.brief(repr(thing), width)


class _Cards(Explorer):
    def card(self, thing: object) -> str:
        """By the name of its class, or of a base, so that no class has to be imported."""
        names = (f"of_{kind.__name__.lower()}" for kind in type(thing).__mro__)
        return "".join(next(getattr(self, name) for name in names if hasattr(self, name))(thing))

    def of_object(self, record: Any) -> Iterator[str]:
        """Any other result is a record: its public fields, and then its proof."""
        yield self.heading(type(record).__name__)
        values = {f.name: getattr(record, f.name) for f in fields(record) if f.name[0] != "_"}
        hidden = ("certificate", "theorem", "theorems")
        yield self.facts({k: v for k, v in values.items() if k not in hidden and v is not None})
        if values.get("certificate"):
            yield self.view(examined(record, self.detail), folded=True)

    def of_polynomial(self, formula: Polynomial | Hypothesis) -> Iterator[str]:
        yield self.value(formula)
        if isinstance(formula, Polynomial) and "..." in self.detail.formula(formula):
            size = f"{len(formula.terms):,} terms in {len(formula.variables):,} variables"
            yield element("p", f"{size}, of degree {formula.degree}", "quiet")

    of_relation = of_matrixinequality = of_polynomial

    def of_semidefinite(self, written: object) -> Iterator[str]:
        return map(self.value, Reader().relations(written))

    def of_array(self, array: Any) -> Iterator[str]:
        yield self.heading("Array", f"of shape {array.shape}")
        yield self.value(array)

    def of_theorem(self, theorem: Theorem) -> Iterator[str]:
        yield self.view(examined(theorem, self.detail), folded=True)
        yield self.facts(theorem.subject)

    def of_certificate(self, certificate: Certificate) -> Iterator[str]:
        try:
            yield self.view(examined(certificate, self.detail))
        except InvalidCertificate as error:
            yield element("p", f"{_status('invalid')} {escape(str(error))}")

    def of_counterexample(self, evidence: Any) -> Iterator[str]:
        return self.of_certificate(Certificate(evidence))

    of_exactpseudoexpectation = of_counterexample

    def of_answer(self, answer: Answer) -> Iterator[str]:
        yield element("p", f"{_status(answer.status)} {escape(answer.reason)}")
        if isinstance(answer, Optimum):
            yield from map(self.paragraph, self.detail.bounds(answer))
        if values := getattr(answer, "values", None):
            yield self.paragraph(self.detail.values(values))
        extras = {
            "objective": "objective",
            "estimate": "floating-point optimum",
            "least_c": "least c",
        }
        found = {title: getattr(answer, name, None) for name, title in extras.items()}
        yield self.facts({title: value for title, value in found.items() if value is not None})
        if answer.certificate or getattr(answer, "evidence", None):
            yield self.view(examined(answer, self.detail), folded=True)
        elif answer.hypotheses:
            yield self.paragraph(
                ["given ", *commas(self.detail.hypotheses(answer.hypotheses, FEW))]
            )

    def of_batch(self, batch: Batch) -> Iterator[str]:
        results = batch.results
        counts = Counter(answer.status for answer in results.values())
        tally = "".join(f", {count:,} {status}" for status, count in counts.items())
        yield self.heading("Batch", f"{batch.finished:,} of {len(batch):,} finished{tally}")
        yield self.listing(
            list(results.items()),
            lambda item: (self.value(item[0]), _status(item[1].status), self.value(item[1].reason)),
        )

    def of_system(self, system: System) -> Iterator[str]:
        yield self.heading("System", f"of degree {system.degree} in {_variables(system.variables)}")
        yield self.constraints(list(system.constraints.values()))

    def of_constraint(self, constraint: Constraint) -> Iterator[str]:
        yield self.constraints([constraint])

    def of_decodingsdp(self, program: Any) -> Iterator[str]:
        yield self.heading(type(program).__name__, "minimise Σ Ẽ[wᵢ]² over a relaxation of")
        yield from self.of_system(program.system)

    def of_relaxation(self, relaxation: Relaxation) -> Iterator[str]:
        size = relaxation.size
        yield self.heading("Relaxation", f"of degree {size.degree} in {size.variables:,} variables")
        blocks = sorted(Counter(size.sides).items(), reverse=True)
        yield self.listing(
            blocks, lambda b: (f"{b[1]:,}", f"{b[0]:,} × {b[0]:,}"), "blocks", "size"
        )
        memory = f"about {size.bytes // 10**6 + 1:,} MB"
        note = f"{size.moments:,} moments and {memory}, before equations and pruning shrink it"
        yield element("p", note, "quiet")
        if relaxation.unused:
            yield element("p", f"It cannot use: {self.value(', '.join(relaxation.unused))}")

    def of_pseudoexpectation(self, pE: Pseudoexpectation) -> Iterator[str]:
        kind = "exact" if pE.is_exact else "in floating point, and so no proof"
        where = f"of degree {pE.degree} in {_variables(pE.variables)}; {kind}"
        yield self.heading("Pseudoexpectation", where)
        # A few of each vector, so that a long one hides no other.
        seen: Counter[str] = Counter()
        some_of_each = []
        for name in pE.variables:
            seen[stem := name.partition("[")[0]] += 1
            some_of_each += [variable(name)] * (seen[stem] <= FEW - 2)
        z = [Polynomial.of(1), *some_of_each[: FEW + 2]]
        rows = (
            [
                self.value(p),
                *(f"{round(pE(p * q), 9) + 0:.4g}" if pE.holds(p * q) else "·" for q in z),
            ]
            for p in z
        )
        yield table(rows, ["Ẽ[row·column]", *map(self.value, z)])
        if not pE.holds([p * q for p in z for q in z]):
            yield element("p", "A dot is a moment that it does not hold.", "quiet")
        if hidden := len(pE.variables) + 1 - len(z):
            yield element("p", f"... and {hidden:,} more variables", "quiet")

    def of_report(self, report: Report) -> Iterator[str]:
        def row(name: str) -> Iterable[str]:
            return self.value(name), "not held" if report[name] is None else f"{report[name]:.1e}"

        yield self.listing(list(report), row, "constraint", "violation")

    def of_trace(self, trace: Trace) -> Iterator[str]:
        def row(r: Any) -> Iterable[str]:
            given = self.detail.values({f"w[{j}]": b for j, b in r.path})
            return self.sentence(given), *map(self.value, (r.probability, r.variance, r.rho, r.how))

        yield self.listing(trace, row, "given", "probability", "variance", "ρ", "how")

    def of_proof(self, proof: Proof) -> Iterator[str]:
        yield self.heading("Proof", "in progress, which knows")
        known = list(proof._context.known)
        yield self.listing(known[::-1], lambda fact: [self.value(fact)])

    def of_chain(self, chain: Chain) -> Iterator[str]:
        yield self.heading("Chain", "whose links are")
        yield self.listing(chain.links, lambda link: [self.value(link.conclusion)])
        yield element("p", f"now at {self.value(chain.end)}")

    def of_indicator(self, I: Indicator) -> Iterator[str]:
        yield self.heading("Indicator", f"of degree {I.degree} ({I.method})")
        yield self.facts({"I(z)": I.polynomial, "η": I.eta, "c": I.c, "cη": I.c * I.eta})
        yield fold("the three conditions", self.view(examined(I, self.detail), folded=True))

    def constraints(self, constraints: Sequence[Constraint]) -> str:
        def row(c: Constraint) -> Iterable[str]:
            # A family with arguments is not expanded: it may have a million terms.
            relations = [] if c.arguments else c.relations
            shown = some(([self.detail.formula(r)] for r in relations), len(relations), 2)
            return self.value(c.name), str(c.degree), self.sentence(commas(shown) or [c.summary])

        return self.listing(constraints, row, "constraint", "degree", "says")

    def heading(self, title: str, remark: str = "") -> str:
        return element("p", f"<b>{escape(title)}</b> {escape(remark)}")

    def facts(self, facts: Mapping[str, object]) -> str:
        return self.listing(list(facts.items()), lambda pair: map(self.value, pair))

    def listing(self, items: Sequence[Any], row: Callable[[Any], Iterable[str]], *head: str) -> str:
        rest = "".join(map(self.paragraph, some([], len(items), ROWS)))
        return table(map(row, items[:ROWS]), head) + rest if items else ""

    def value(self, value: Any) -> str:
        if isinstance(value, Theorem):
            return self.sequent(value)
        if isinstance(value, Polynomial | Hypothesis):
            return self.sentence([self.detail.formula(value)])
        if isinstance(value, Fraction):
            exact = self.detail.formula(value)
            near = f" ≈ {printing.rounded(rational(value))}" * (len(exact) > FEW)
            return self.sentence([exact, near])
        if isinstance(value, float):
            return f"{value:.6g}"
        if getattr(value, "ndim", 0):
            return self.array(value)
        if isinstance(value, Shown):
            return self.card(value)
        if isinstance(value, tuple):
            rest = ", ..." * (len(value) > FEW)
            return ", ".join(map(self.value, value[:FEW])) + rest
        return escape(printing.brief(value, self.detail.width))

    def array(self, array: Any) -> str:
        rows = array.reshape(-1, array.shape[-1]) if array.size else []
        if array.ndim == 1 and array.dtype == object:
            rows = array[:, None]
        cells = [[*map(self.value, row[:FEW]), *["…"] * (len(row) > FEW)] for row in rows[:FEW]]
        return table(cells + [["⋮"]] * (len(rows) > FEW))


def _status(status: str) -> str:
    return element("span", status, f"status {status}")


def _variables(names: Sequence[str]) -> str:
    """As `x, w (50)`: a vector goes by its name and its length."""
    groups = Counter(name.partition("[")[0] or name for name in names)
    parts = [stem + f" ({count:,})" * (count > 1) for stem, count in islice(groups.items(), FEW)]
    return (
        ", ".join(parts + [f"... ({len(names):,} in all)"] * (len(groups) > FEW)) or "no variables"
    )
