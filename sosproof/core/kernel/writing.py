"""Certificates to JSON, as specified in docs/format.md."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

from flint import fmpq, fmpz

from sosproof.core.algebra import Hypothesis, Polynomial, Relation
from sosproof.core.algebra.polynomial import powers
from sosproof.core.algebra.sums.components import Component, Index
from sosproof.core.algebra.sums.constants import Constant, Table
from sosproof.core.algebra.terms import Terms, names
from sosproof.core.kernel.counterexample import Counterexample
from sosproof.core.kernel.duals import DualBound
from sosproof.core.kernel.moments import Congruence, ExactPseudoexpectation, MomentFunctional
from sosproof.core.kernel.squares import Squares, SumOfSquares
from sosproof.core.kernel.steps import (
    Assume,
    Cases,
    Computed,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    Step,
    Summed,
    Term,
    constants_of,
    in_order,
)

FORMAT, VERSION = "sosproof", 2

Content = Mapping[str, Step] | Counterexample | ExactPseudoexpectation | DualBound
Json = dict[str, Any]


def kind(content: Content) -> str:
    return "proof" if isinstance(content, Mapping) else content.kind


def write(
    content: Content,
    parameters: Iterable[str],
    subject: Mapping[str, str] | None,
    wording: Iterable[str] = (),
) -> str:
    """The file's text, with a line for each field and for each step."""
    if isinstance(content, Mapping):
        writer = _Writer(steps := in_order(content.values()))
        body: Json = {"parameters": sorted(parameters)}
        body["theorems"] = [{"name": name, "step": writer.index[s]} for name, s in content.items()]
        body |= writer.newer(constants=list(map(writer.constant, constants_of(steps))))
        body["steps"] = list(map(writer.step, steps))
    else:
        body = (writer := _Writer(())).evidence(content)
    body = writer.newer(components=list(writer.components)) | body
    if writer.version > 1:  # it is not worth a newer version by itself
        body = writer.newer(wording=list(dict.fromkeys([*wording, *writer.wording]))) | body
    fields: Json = {"format": FORMAT, "version": writer.version, "kind": kind(content)}
    if subject is not None:
        fields["subject"] = dict(subject)
    fields |= body
    compact = json.JSONEncoder(separators=(",", ":")).encode
    lines = [
        f'"{key}": [\n' + ",\n".join(map(compact, value)) + "\n]"
        if key in ("constants", "steps")
        else f'"{key}": {compact(value)}'
        for key, value in fields.items()
    ]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def sizes(content: Content | MomentFunctional) -> Iterator[int]:
    """Roughly the bytes of each part of the file, without writing it."""
    steps = in_order(content.values()) if isinstance(content, Mapping) else []
    for part in [*constants_of(steps), *steps] if isinstance(content, Mapping) else [content]:
        yield 40
        stack = [getattr(part, name) for name in part.__dataclass_fields__ if name != "constants"]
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


class _Writer:
    def __init__(self, steps: Iterable[Step]) -> None:
        self.index = {step: i for i, step in enumerate(steps)}
        self.components: dict[str, int] = {}
        self.wording: list[str] = []
        self.version = 1  # the first that will do, so that older releases open all that they can

    def newer(self, **fields: object) -> Json:
        """Those of these optional fields of version 2 that are not empty."""
        if found := {key: value for key, value in fields.items() if value}:
            self.version = 2
        return found

    def name(self, x: str) -> str:
        if isinstance(x, Component):
            return f"`{self.components.setdefault(x[1:], len(self.components))}"
        return x

    def evidence(self, content: Counterexample | MomentFunctional | DualBound) -> Json:
        if isinstance(content, DualBound):
            self.version = 2
            return {
                "unknowns": sorted(content.unknowns),
                "conclusion": self.relation(content.conclusion),
                "parts": list(map(self.evidence, content.parts)),
            }
        fields: Json = {"hypotheses": list(map(self.relation, content.hypotheses))}
        fields["claim"] = self.relation(content.claim)
        if isinstance(content, MomentFunctional):
            fields |= {"degree": content.degree, "moments": self.terms(content.moments)}
            factors = list(map(_congruence, content.factors))
            return fields | self.newer(reduced=content.reduced, factors=factors)
        fields["point"] = {name: str(value) for name, value in content.point.items()}
        sides = content.box.items()
        box = [[x, str(low), str(high), self.polynomial(e)] for x, (low, high, e) in sides]
        return fields | self.newer(box=box, sizes=dict(content.sizes))

    def step(self, step: Step) -> Json:
        fields = self.rule(step)
        return fields | self.newer(name=getattr(step, "name", ""))

    def rule(self, step: Step) -> Json:
        match step:
            case Assume():
                return {"rule": "assume", "hypothesis": self.relation(step.hypothesis)}
            case Identity():
                fields: Json = {"rule": "identity", "conclusion": self.relation(step.conclusion)}
                if step.multiplier:
                    fields["multiplier"] = self.index[step.multiplier]
                fields["terms"] = [self.term(term) for term in step.terms]
                if step.converse is not None:
                    fields["converse"] = [self.term(term) for term in step.converse]
                return fields
            case Instance():
                return {
                    "rule": "instance",
                    "lemma": self.index[step.lemma],
                    "substitution": {
                        self.name(x): self.polynomial(p) for x, p in step.substitution.items()
                    },
                    "discharges": [self.index[discharge] for discharge in step.discharges],
                }
            case Cases():
                branches = [
                    {"sign": sign, "step": self.index[branch]} for sign, branch in step.branches
                ]
                return {
                    "rule": "cases",
                    "polynomial": self.polynomial(step.polynomial),
                    "branches": branches,
                }
            case Computed():
                self.version = 2
                fields = {"rule": "computed", "conclusion": self.relation(step.conclusion)}
                if step.lemma:
                    fields["lemma"] = self.index[step.lemma]
                return fields | self.newer(discharges=[self.index[d] for d in step.discharges])

    def constant(self, constant: Constant) -> Json:
        if isinstance(constant, Table):
            return {
                "symbol": constant.symbol,
                "axes": list(zip(constant.sizes, constant.shape, strict=True)),
                "scale": str(constant.scale),
                "entries": list(map(str, constant.entries)),
            }
        indices, value = list(map(_index, constant.indices)), self.polynomial(constant.value)
        return {"symbol": constant.symbol, "indices": indices, "value": value}

    def term(self, term: Term) -> Json:
        match term:
            case Summed():
                renamings = [
                    {_index(i): _index(j) for i, j in new.items()} for new in term.renamings
                ]
                return self.term(term.term) | self.newer(
                    over=list(map(_index, term.over)),
                    renamings=renamings if any(renamings) else [],
                    sizes={size: k for size, k in term.sizes.items() if k},
                )
            case Product():
                return {
                    **self.sigma(term.sigma),
                    "premises": [self.index[p] for p in term.premises],
                }
            case Multiple():
                return {
                    "type": "multiple",
                    "factor": self.polynomial(term.factor),
                    "premise": self.index[term.premise],
                }
            case MatrixTerm():
                vectors = [
                    [str(weight), list(map(self.polynomial, u))] for weight, u in term.vectors
                ]
                return {"type": "matrix", "vectors": vectors, "premise": self.index[term.premise]}

    def sigma(self, sigma: SumOfSquares) -> Json:
        if isinstance(sigma, Squares):
            return {
                "type": "squares",
                "squares": [[str(w), self.polynomial(p)] for w, p in sigma.squares],
            }
        return {
            "type": "gram",
            "basis": list(map(self.polynomial, sigma.basis)),
            "scale": str(sigma.scale),
            "factor": list(map(_integers, sigma.factor)),
            "remainder": [[i, j, str(value)] for i, j, value in sigma.remainder],
        }

    def relation(self, relation: Hypothesis) -> Json:
        if isinstance(relation, Relation):
            self.wording += filter(None, [relation.typed])
            return {"sign": relation.sign.value, "polynomial": self.polynomial(relation.polynomial)}
        rows = [list(map(self.polynomial, row)) for row in relation.rows]
        return {"sign": "psd", "matrix": rows} | self.newer(size=relation.size)

    def polynomial(self, p: Polynomial) -> list[Any]:
        return self.terms(p.terms)

    def terms(self, terms: Terms) -> list[Any]:
        order = sorted(sorted(terms), key=len, reverse=True)
        if Component not in map(type, names(terms)):
            return [[str(terms[m]), dict(powers(m))] for m in order]
        return [[str(terms[m]), {self.name(x): k for x, k in powers(m)}] for m in order]


def _congruence(congruence: Congruence) -> Json:
    number, rows = congruence.block
    return ({} if number is None else {"hypothesis": number}) | {
        "rows": [[a, dict(powers(m))] for a, m in rows],
        "factor": list(map(_integers, congruence.factor)),
    }


def _index(index: Index) -> str:
    return f"{index.name}:{index.size}"


def _integers(row: tuple[int, ...]) -> list[str]:
    try:
        return list(map(str, row))
    except ValueError:  # Python will not print thousands of digits
        return [str(fmpz(x)) for x in row]
