"""What a certificate establishes and what it does not, in words that every view shares."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from sosproof.core.algebra import (
    CONTRADICTION,
    Sign,
    printing,
)
from sosproof.core.algebra.relation import is_indexed
from sosproof.core.algebra.sums.constants import fixed_sizes
from sosproof.core.algebra.sums.tensors import symbols_in
from sosproof.core.algebra.sums.unrolling import signature_of
from sosproof.core.kernel import (
    Counterexample,
    DualBound,
    Evidence,
    ExactPseudoexpectation,
    Theorem,
)
from sosproof.core.kernel.statements import open_parameters
from sosproof.core.verification.checking import Checked, claim_of, is_absurd
from sosproof.display.formulas import listed
from sosproof.display.sentences import FEW, Detail, Formula, Sentence, commas, some
from sosproof.display.sources import statement_of
from sosproof.search.results import coordinates

VACUOUS = "the hypotheses contradict each other, so they prove any claim"
NEAREST_LATIN = str.maketrans("γινρυ", "yivpu")  # in some fonts they hardly differ


@dataclass(frozen=True)
class Meaning:
    """`title` says what kind of file it is. A `claim` of None says that `given` has no solution."""

    status: str  # proved, disproved or undecided
    title: Sentence
    given: list[Sentence]
    claim: Formula | None
    scope: Sentence  # what the variables range over
    means: Sentence
    limits: list[Sentence]  # what it does not establish
    notes: list[Sentence]


def meaning(detail: Detail, item: Theorem | Evidence, is_vacuous: bool) -> Meaning:
    claim, scope = claim_of(item), _scope(item)
    is_refutation = is_absurd(claim)
    if isinstance(item, Theorem):
        status, (means, limits) = "proved", _proof(item, scope, is_refutation)
    elif isinstance(item, Counterexample):
        status, (means, limits) = _counterexample(is_refutation)
    elif isinstance(item, DualBound):
        status, (means, limits) = "proved", _dual_bound(is_refutation)
    else:
        status, (means, limits) = "undecided", _pseudoexpectation(detail, item, is_refutation)
    return Meaning(
        status,
        title(detail, item),
        _given(detail, item),
        None if is_refutation else detail.formula(claim),
        scope,
        means,
        limits,
        _notes(detail, item, is_vacuous),
    )


def as_written(detail: Detail, checked: Checked) -> Meaning | None:
    """That of a statement with quotients, roots and the like. Its theorems are lowered."""
    if not checked.is_lowered:
        return None
    fields, statement = (
        {x: Formula(text) for x, text in checked.subject.items()},
        statement_of(checked),
    )
    scope = _over(statement.variables, statement.integers) if statement else ["values"]
    given: list[Sentence] = [[fields[name]] for name in ("given", "where") if name in fields]
    claim = fields["false" if checked.evidence else "claim"]
    is_refutation = claim == str(CONTRADICTION)
    shown, notes = None if is_refutation else claim, list[Sentence]()
    if checked.evidence:
        status, (means, limits) = _counterexample(is_refutation)
        title = ["counterexample (not a proof), at ", fields["at"]]
        return Meaning(status, title, given, shown, scope, means, limits, notes)
    if any(map(checked.is_vacuous, checked.theorems.values())):
        notes.append([VACUOUS])
    means = _holds(scope, bool(given), is_refutation)
    return Meaning(
        "proved", ["the statement as it was written"], given, shown, scope, means, [], notes
    )


def capitalised(sentence: Sentence) -> Sentence:
    first, *rest = sentence
    return [first[:1].upper() + first[1:] if type(first) is str else first, *rest]


def _holds(scope: Sentence, has_given: bool, is_refutation: bool) -> Sentence:
    if is_refutation:
        solution = ["solution in ", *scope] if "whole " in scope else ["real solution"]
        return ["these hypotheses have no ", *solution]
    if not scope:
        return ["the claim is true"]
    return ["the claim holds for all ", *scope, " that satisfy what is given" if has_given else ""]


def _proof(
    theorem: Theorem, scope: Sentence, is_refutation: bool
) -> tuple[Sentence, list[Sentence]]:
    means = _holds(scope, bool(theorem.hypotheses), is_refutation)
    if theorem.putinar:
        return means, []
    limit = (
        "it uses cases, a multiplier or a product of inequalities, so it is no Putinar proof, and "
        "a pseudoexpectation of its degree may still go against the claim"
    )
    return means, [[limit]]


def _counterexample(is_solution: bool) -> tuple[str, tuple[Sentence, list[Sentence]]]:
    if is_solution:
        return "disproved", (["these hypotheses have a solution, so they cannot be refuted"], [])
    return "disproved", (
        ["the claim is false: it fails at a point where all that is given holds"],
        [],
    )


def _dual_bound(is_refutation: bool) -> tuple[Sentence, list[Sentence]]:
    means = "the claim holds for all values of the unknowns that have those proofs"
    if is_refutation:
        means = "no values of the unknowns have all those proofs"
    return [means], [
        ["other values may make the given claims true, with no proofs of those degrees"]
    ]


def _pseudoexpectation(
    detail: Detail, pE: ExactPseudoexpectation, is_refutation: bool
) -> tuple[Sentence, list[Sentence]]:
    if is_refutation:
        means = f"these hypotheses have no Putinar refutation of degree {pE.degree} or less"
        return [means], [["they may still have no real solution; a higher degree may show that"]]
    q, wanted = pE.claim.polynomial, "0" if pE.claim.sign is Sign.ZERO else "at least 0"
    value = ["Ẽ[", detail.formula(q), "] = ", detail.formula(pE.expect(q))]
    means = (
        f"the claim may be true, but it has no Putinar proof of degree {pE.degree} or less. Such a "
        f"proof would make this value {wanted}: "
    )
    limit = "this is no counterexample. A higher degree, a multiplier or cases may give a proof"
    return [means, *value], [[limit]]


def _scope(item: Theorem | Evidence) -> Sentence:
    relations, constants = [claim_of(item), *item.hypotheses], getattr(item, "constants", {})
    names = set().union(*map(symbols_in, relations)).difference(constants)
    shapes = signature_of(relations) if any(map(is_indexed, relations)) else {}
    sizes = [] if constants else [x for x, axes in shapes.items() if axes is None]
    arrays = names.intersection(shapes)
    return _kinds({"sizes ": sizes, "real arrays ": arrays, "real ": names - arrays})


def _over(variables: Sequence[str], integers: Sequence[str]) -> Sentence:
    return _kinds({"whole ": integers, "real ": set(variables).difference(integers)})


def _kinds(groups: Mapping[str, Collection[str]]) -> Sentence:
    parts = [[" and ", word, _names(names)] for word, names in groups.items() if names]
    return list(chain.from_iterable(parts))[1:]


def _names(names: Collection[str]) -> str:
    if len(names) > 2 * FEW:
        return f"values of the {len(names):,} variables"
    return Formula(", ".join(map(printing.name, sorted(names, key=printing.natural))))


def title(detail: Detail, checked: Theorem | Evidence) -> Sentence:
    if isinstance(checked, Theorem):
        # Parameters count toward no degree, so the bare figure would mislead.
        names = tuple(map(printing.name, sorted(open_parameters(checked), key=printing.natural)))
        lead = ", and for fixed " if checked.constants else " for fixed "
        fixed = [lead, Formula(listed(names, detail.width)[1:-1])] if names else []
        if checked.constants:
            sizes = detail.values(fixed_sizes(checked.constants.values()))
            fixed = [" for the data in the file, where ", *sizes, *fixed]
        kind = "Putinar proof" if checked.putinar else "proof"
        return [f"{kind} of degree {checked.degree}", *fixed]
    if isinstance(checked, Counterexample):
        point = detail.values(coordinates(checked.place, checked.place.middle))
        point = commas(filter(None, [detail.values(checked.sizes), point])) or ["any point"]
        return ["counterexample (not a proof): the claim is false at ", *point]
    if isinstance(checked, DualBound):
        names = tuple(map(printing.name, sorted(checked.unknowns, key=printing.natural)))
        values = ["values of ", Formula(listed(names, detail.width)[1:-1])] if names else ["cases"]
        if checked.conclusion == CONTRADICTION:
            return ["dual bound: no ", *values, " have what is given"]
        return ["dual bound: the claim holds for all ", *values, " that have what is given"]
    meaning = f"the claim has no Putinar proof of degree {checked.degree}"
    return [f"pseudoexpectation (not a proof): {meaning}"]


def _given(detail: Detail, item: Theorem | Evidence) -> list[Sentence]:
    """Its hypotheses. A dual bound assumes that each of its claims has a proof."""
    if not isinstance(item, DualBound):
        return detail.hypotheses(item.hypotheses)
    return [
        [
            f"a Putinar proof of degree {part.degree} of " if part.variables else "",
            detail.formula(part.claim),
            " from " if part.hypotheses else "",
            *commas(detail.hypotheses(part.hypotheses)),
        ]
        for part in item.parts
    ]


def _notes(detail: Detail, item: Theorem | Evidence, is_vacuous: bool) -> list[Sentence]:
    """Warnings: contradictory hypotheses, constants, and names that look alike."""
    claims = [part.claim for part in item.parts] if isinstance(item, DualBound) else []
    relations = [claim_of(item), *claims, *item.hypotheses]
    names = sorted(set().union(*map(symbols_in, relations)), key=printing.natural)
    looks = Counter(name.translate(NEAREST_LATIN) for name in names)
    marked: list[Sentence] = []
    for name in (name for name in names if not name.isascii()):
        has_twin = looks[name.translate(NEAREST_LATIN)] > 1
        odd = [c for c in name if not printing.is_familiar(c) or (has_twin and not c.isascii())]
        if odd:
            letters = ", ".join(map(_code_point, list(dict.fromkeys(odd))[:FEW]))
            marked.append(["the name ", Formula(printing.name(name)), f" holds {letters}"])
    marked = some(marked, len(marked), detail.lines)
    if isinstance(item, Theorem) and (fixed := [x for x in names if x in item.constants]):
        marked.insert(0, ["it is only for the given values of ", Formula(", ".join(fixed))])
    return [[VACUOUS], *marked] if is_vacuous else marked


def _code_point(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".rstrip()
