"""Certificates to JSON, as specified in docs/format.md."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

from flint import fmpq, fmpz

from sosproof.core.algebra import Hypothesis, Polynomial, Relation
from sosproof.core.algebra.polynomial import powers
from sosproof.core.algebra.terms import Terms
from sosproof.core.kernel.evidence import Counterexample, ExactPseudoexpectation
from sosproof.core.kernel.squares import Squares, SumOfSquares
from sosproof.core.kernel.steps import (
    Assume,
    Cases,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    Step,
    Term,
    in_order,
)

FORMAT, VERSION = "sosproof", 2

Content = Mapping[str, Step] | Counterexample | ExactPseudoexpectation
Json = dict[str, Any]


def kind(content: Content) -> str:
    return "proof" if isinstance(content, Mapping) else content.kind


def version(content: Content) -> int:
    """The first that can hold it, so that older releases open all that they can."""
    return 2 if isinstance(content, Counterexample) and content.box else 1


def write(content: Content, parameters: Iterable[str], subject: Mapping[str, str] | None) -> str:
    """The file's text, with a line for each field and for each step."""
    fields: Json = {"format": FORMAT, "version": version(content), "kind": kind(content)}
    if subject is not None:
        fields["subject"] = dict(subject)
    if isinstance(content, Mapping):
        index = {step: i for i, step in enumerate(in_order(content.values()))}
        fields["parameters"] = sorted(parameters)
        fields["theorems"] = [{"name": name, "step": index[s]} for name, s in content.items()]
        fields["steps"] = [_step(step, index) for step in index]
    else:
        fields["hypotheses"] = [_relation(h) for h in content.hypotheses]
        fields["claim"] = _relation(content.claim)
        if isinstance(content, Counterexample):
            fields["point"] = {name: str(value) for name, value in content.point.items()}
            if content.box:
                fields["box"] = [
                    [name, str(low), str(high), _polynomial(equation)]
                    for name, (low, high, equation) in content.box.items()
                ]
        else:
            fields |= {"degree": content.degree, "moments": _terms(content.moments)}
    compact = json.JSONEncoder(separators=(",", ":")).encode
    lines = [
        '"steps": [\n' + ",\n".join(map(compact, value)) + "\n]"
        if key == "steps"
        else f'"{key}": {compact(value)}'
        for key, value in fields.items()
    ]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def sizes(content: Content) -> Iterator[int]:
    """Roughly the bytes of each part of the file, without writing it."""
    for part in in_order(content.values()) if isinstance(content, Mapping) else [content]:
        yield 40
        stack = list(vars(part).values())
        while stack:
            match value := stack.pop():
                case Polynomial():
                    stack.append(value.terms)
                case Mapping():  # terms, moments, a point or a substitution
                    yield sum(
                        10 * len(set(m)) if type(m) is tuple else 5 for m in value if value[m]
                    )
                    stack += filter(None, value.values())
                case tuple():
                    stack += value
                case fmpq():
                    yield 5 + value.height_bits() // 3
                case int():
                    yield 3 + value.bit_length() // 3
                case _ if is_dataclass(value) and not isinstance(value, Step):
                    stack += [getattr(value, name) for name in value.__dataclass_fields__]
                case _:
                    yield 2


def _step(step: Step, index: Mapping[Step, int]) -> Json:
    match step:
        case Assume():
            return {"rule": "assume", "hypothesis": _relation(step.hypothesis)}
        case Identity():
            fields: Json = {"rule": "identity", "conclusion": _relation(step.conclusion)}
            if step.multiplier:
                fields["multiplier"] = index[step.multiplier]
            fields["terms"] = [_term(term, index) for term in step.terms]
            if step.converse is not None:
                fields["converse"] = [_term(term, index) for term in step.converse]
            return fields
        case Instance():
            return {
                "rule": "instance",
                "lemma": index[step.lemma],
                "substitution": {name: _polynomial(p) for name, p in step.substitution.items()},
                "discharges": [index[discharge] for discharge in step.discharges],
            }
        case Cases():
            branches = [{"sign": sign, "step": index[branch]} for sign, branch in step.branches]
            return {
                "rule": "cases",
                "polynomial": _polynomial(step.polynomial),
                "branches": branches,
            }


def _term(term: Term, index: Mapping[Step, int]) -> Json:
    match term:
        case Product():
            return {**_sigma(term.sigma), "premises": [index[p] for p in term.premises]}
        case Multiple():
            return {
                "type": "multiple",
                "factor": _polynomial(term.factor),
                "premise": index[term.premise],
            }
        case MatrixTerm():
            vectors = [[str(weight), list(map(_polynomial, u))] for weight, u in term.vectors]
            return {"type": "matrix", "vectors": vectors, "premise": index[term.premise]}


def _sigma(sigma: SumOfSquares) -> Json:
    if isinstance(sigma, Squares):
        return {"type": "squares", "squares": [[str(w), _polynomial(p)] for w, p in sigma.squares]}
    return {
        "type": "gram",
        "basis": list(map(_polynomial, sigma.basis)),
        "scale": str(sigma.scale),
        "factor": list(map(_integers, sigma.factor)),
        "remainder": [[i, j, str(value)] for i, j, value in sigma.remainder],
    }


def _integers(row: tuple[int, ...]) -> list[str]:
    try:
        return list(map(str, row))
    except ValueError:  # Python will not print thousands of digits
        return [str(fmpz(x)) for x in row]


def _relation(relation: Hypothesis) -> Json:
    if isinstance(relation, Relation):
        return {"sign": relation.sign.value, "polynomial": _polynomial(relation.polynomial)}
    return {"sign": "psd", "matrix": [list(map(_polynomial, row)) for row in relation.rows]}


def _polynomial(p: Polynomial) -> list[Any]:
    return _terms(p.terms)


def _terms(terms: Terms) -> list[Any]:
    order = sorted(sorted(terms), key=len, reverse=True)
    return [[str(terms[m]), dict(powers(m))] for m in order]
