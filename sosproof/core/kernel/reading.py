"""Certificates from JSON, as specified in docs/format.md. Nothing in the file is trusted."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from flint import fmpq

from sosproof.core.algebra import (
    Hypothesis,
    MatrixInequality,
    Monomial,
    Polynomial,
    Relation,
    Sign,
    collect,
)
from sosproof.core.algebra.budget import Budget
from sosproof.core.algebra.points import Side
from sosproof.core.algebra.polynomial import checked_name
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums import components
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.constants import Constant, Definition, Table
from sosproof.core.algebra.terms import MAX_BITS, MAX_WORDS, require_room
from sosproof.core.kernel.counterexample import Counterexample
from sosproof.core.kernel.duals import DualBound, WeightedPseudoexpectation
from sosproof.core.kernel.moments import Congruence, ExactPseudoexpectation, MomentBlock
from sosproof.core.kernel.squares import Gram, Squares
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
    Summand,
    Summed,
    Term,
    in_order,
)
from sosproof.core.kernel.writing import FORMAT, VERSION, Content
from sosproof.errors import InputError, InvalidCertificate, MalformedCertificate, TooLarge

PER_BYTE = 5_000  # units of the budget
MAX_DIGITS = MAX_BITS // 3
RATIONAL = re.compile(r"-?[0-9]+(/0*[1-9][0-9]*)?")
SHORT_INTEGER = re.compile(r"-?[0-9]{1,600}")
JSON_NAMES = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "a whole number",
    bool: "true or false",
}

T = TypeVar("T")
Fields = tuple[Content, frozenset[str], dict[str, str] | None, tuple[Step, ...], tuple[str, ...]]
Moments = tuple[
    tuple[Hypothesis, ...], Relation, int, dict[Monomial, fmpq], bool, tuple[Congruence, ...]
]


def budget_for(sizes: Iterable[int]) -> Budget:
    complaint = "checking it takes more work than the limit for a certificate of its size"
    return Budget(complaint, (PER_BYTE * size for size in sizes))


def read(text: str) -> Fields:
    """The content, the parameters, the subject, the steps and the wording of a file."""
    try:
        with budget_for([len(text)]):
            return _Reader().file(json.loads(text, object_pairs_hook=_distinct))
    except TooLarge:
        raise
    except json.JSONDecodeError as error:
        cause = f"it is cut short, or is not JSON ({error})"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise MalformedCertificate(f"not a valid certificate file: {cause}")


class _Reader:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.monomials: dict[tuple[tuple[str, int], ...], Monomial] = {}
        self.numbers: dict[str, fmpq] = {}
        self.components: dict[str, Monomial] = {}
        self.names: dict[str, Monomial] = {}  # with the variables, each of which is checked once
        self.constants: tuple[Constant, ...] = ()
        self.words = self.version = 0

    def file(self, value: object) -> Fields:
        if not isinstance(value, dict) or value.pop("format", None) != FORMAT:
            raise InputError(f'it lacks "format": "{FORMAT}"')
        self.version = _as(int, value.pop("version", None))
        if not 1 <= self.version <= VERSION:
            raise InputError(
                f"it has format version {self.version}, and this sosproof reads 1 to {VERSION}"
            )
        subject = None
        if "subject" in value:
            subject = {
                checked_name(k): _as(str, v) for k, v in _as(dict, value.pop("subject")).items()
            }
        self.components = {
            f"`{k}": components.read(_as(str, text))
            for k, text in enumerate(_as(list, self.newer(value, "components", [])))
        }
        wording = _each(lambda text: _as(str, text), self.newer(value, "wording", []))
        kind = value.pop("kind", None)
        if kind == "proof":
            self.constants = _each(self.constant, self.newer(value, "constants", []))
            parameters, theorems, steps = _fields(value, "parameters theorems steps")
            roots = self.proof(theorems, steps)
            return (
                roots,
                frozenset(_each(checked_name, parameters)),
                subject,
                tuple(self.steps),
                wording,
            )
        return self.evidence(kind, value), frozenset(), subject, (), wording

    def newer(self, value: Any, field: str, default: object) -> Any:
        """An optional field of version 2. In version 1 it stays, and is then found unknown."""
        return value.pop(field, default) if self.version > 1 else default

    def proof(self, theorems: object, steps: object) -> dict[str, Step]:
        for number, step in enumerate(_as(list, steps)):
            try:
                self.steps.append(self.step(step))
            except (InputError, InvalidCertificate) as error:
                raise type(error)(f"step {number}: {error}") from None
        named = _each(lambda theorem: _fields(theorem, "name step"), theorems)
        roots = _distinct([(checked_name(name), self.earlier(step)) for name, step in named])
        if not roots:
            raise InputError("it names no theorem")
        if unused := set(self.steps).difference(in_order(roots.values())):
            first = next(i for i, step in enumerate(self.steps) if step in unused)
            raise InvalidCertificate(f"step {first}: no theorem rests on it")
        if self.constants and not any(isinstance(step, Computed) for step in self.steps):
            raise InvalidCertificate("it has constants, but no step computes with them")
        return roots

    def constant(self, value: object) -> Constant:
        if "value" in _as(dict, value):
            symbol, indices, p = _fields(value, "symbol indices value")
            return Definition(_as(str, symbol), _each(_index, indices), self.polynomial(p))
        symbol, axes, scale, entries = _fields(value, "symbol axes scale entries")
        sizes = tuple(_as(str, size) for size, _ in _rows(axes, 2))
        shape = tuple(_as(int, length) for _, length in axes)
        return Table(_as(str, symbol), sizes, shape, _each(self.number, entries), _number(scale))

    def evidence(self, kind: object, value: Any) -> Content:
        if kind == "counterexample":
            box = self.box(self.newer(value, "box", []))
            sizes = _sizes(self.newer(value, "sizes", {}))
            given, claim, point = _fields(value, "hypotheses claim point")
            point = {checked_name(name): _number(x) for name, x in _as(dict, point).items()}
            return Counterexample(
                _each(self.hypothesis, given), self.relation(claim), point, box, sizes
            )
        if kind == "pseudoexpectation":
            return ExactPseudoexpectation(*self.moments(value))
        if kind == "dual-bound" and self.version > 1:
            names, conclusion, parts = _fields(value, "unknowns conclusion parts")
            unknowns = frozenset(_each(checked_name, names))
            parts = tuple(
                WeightedPseudoexpectation(*fields, unknowns)
                for fields in _each(self.moments, parts)
            )
            return DualBound(unknowns, self.relation(conclusion), parts)
        raise InputError(f"its kind, {_shown(kind)}, is unknown")

    def moments(self, value: Any) -> Moments:
        reduced = _as(bool, self.newer(_as(dict, value), "reduced", False))
        factors = _each(self.congruence, self.newer(value, "factors", []))
        given, claim, degree, moments = _fields(value, "hypotheses claim degree moments")
        return (
            _each(self.hypothesis, given),
            self.relation(claim),
            _as(int, degree),
            dict(self.polynomial(moments).terms),
            reduced,
            factors,
        )

    def congruence(self, value: Any) -> Congruence:
        number = _as(int, value.pop("hypothesis")) if "hypothesis" in _as(dict, value) else None
        rows, factor = _fields(value, "rows factor")
        rows = tuple((_as(int, a), self.monomial(m)) for a, m in _rows(rows, 2))
        return Congruence(MomentBlock(number, rows), _each(_integers, factor))

    def box(self, value: object) -> dict[str, Side]:
        return _distinct(
            [
                (checked_name(name), Side(_number(low), _number(high), self.polynomial(equation)))
                for name, low, high, equation in _rows(value, 4)
            ]
        )

    def step(self, value: Any) -> Step:
        rule = _as(dict, value).pop("rule", None)
        name = "" if rule == "assume" else self.newer(value, "name", "")
        name = name if name == "" else checked_name(name)
        match rule:
            case "assume":
                return Assume(self.hypothesis(*_fields(value, "hypothesis")))
            case "identity":
                multiplier = (
                    self.earlier(value.pop("multiplier")) if "multiplier" in value else None
                )
                converse = _each(self.term, value.pop("converse")) if "converse" in value else None
                conclusion, terms = _fields(value, "conclusion terms")
                return Identity(
                    self.relation(conclusion), _each(self.term, terms), multiplier, converse, name
                )
            case "instance":
                lemma, values, discharges = _fields(value, "lemma substitution discharges")
                values = _distinct(
                    [(self.key(x), self.polynomial(p)) for x, p in _as(dict, values).items()]
                )
                return Instance(self.earlier(lemma), values, _each(self.earlier, discharges), name)
            case "cases":
                polynomial, branches = _fields(value, "polynomial branches")
                pairs = _each(lambda branch: _fields(branch, "sign step"), branches)
                branches = tuple((_as(str, sign), self.earlier(step)) for sign, step in pairs)
                return Cases(self.polynomial(polynomial), branches, name)
            case "computed" if self.version > 1:
                lemma = self.earlier(value.pop("lemma")) if "lemma" in value else None
                discharges = _each(self.earlier, value.pop("discharges", []))
                conclusion = self.relation(*_fields(value, "conclusion"))
                return Computed(conclusion, self.constants, lemma, discharges, name)
        raise InputError(f"the rule {_shown(rule)} is unknown")

    def key(self, name: str) -> str:
        if len(factors := self.factors(name)) != 1:
            raise InputError("only a variable or a symbol can be replaced")
        return factors[0]

    def factors(self, name: str) -> Monomial:
        if name not in self.names:
            self.names[name] = (
                self.components[name] if name in self.components else (checked_name(name),)
            )
        return self.names[name]

    def term(self, value: Any) -> Term:
        if _as(dict, value).keys().isdisjoint(("over", "renamings", "sizes")):
            return self.summand(value)
        over = _each(_index, self.newer(value, "over", []))
        renamings = _each(_renaming, self.newer(value, "renamings", []))
        sizes, term = _sizes(self.newer(value, "sizes", {})), self.summand(value)
        return Summed(term, over, renamings, sizes) if over or renamings or sizes else term

    def summand(self, value: Any) -> Summand:
        match kind := _as(dict, value).pop("type", None):
            case "squares":
                squares, premises = _fields(value, "squares premises")
                squares = tuple((self.number(w), self.polynomial(p)) for w, p in _rows(squares, 2))
                return Product(Squares(squares), _each(self.earlier, premises))
            case "gram":
                basis, scale, factor, rest, premises = _fields(
                    value, "basis scale factor remainder premises"
                )
                gram = Gram(
                    _each(self.polynomial, basis),
                    _number(scale),
                    _each(_integers, factor),
                    tuple((_as(int, i), _as(int, j), _number(x)) for i, j, x in _rows(rest, 3)),
                )
                return Product(gram, _each(self.earlier, premises))
            case "multiple":
                factor, premise = _fields(value, "factor premise")
                return Multiple(self.polynomial(factor), self.earlier(premise))
            case "matrix":
                vectors, premise = _fields(value, "vectors premise")
                vectors = tuple(
                    (_number(w), _each(self.polynomial, u)) for w, u in _rows(vectors, 2)
                )
                return MatrixTerm(vectors, self.earlier(premise))
        raise InputError(f"the term type {_shown(kind)} is unknown")

    def earlier(self, value: object) -> Step:
        if not 0 <= (number := _as(int, value)) < len(self.steps):
            raise InvalidCertificate(f"step {number} is cited, but is not an earlier step")
        return self.steps[number]

    def hypothesis(self, value: Any) -> Hypothesis:
        if _as(dict, value).get("sign") != "psd":
            return self.relation(value)
        size = self.newer(value, "size", "")
        size = size if size == "" else components.identifier(size, "a size")
        _, rows = _fields(value, "sign matrix")
        return MatrixInequality(_each(lambda row: _each(self.polynomial, row), rows), size)

    def relation(self, value: object) -> Relation:
        sign, polynomial = _fields(value, "sign polynomial")
        if sign not in list(Sign):
            raise InputError(f"the sign {_shown(sign)} is unknown")
        return Relation(self.polynomial(polynomial), Sign(sign))

    def polynomial(self, value: object) -> Polynomial:
        p = collect([(self.monomial(m), self.number(c)) for c, m in _rows(value, 2)])
        return p.normal() if self.components else p

    def number(self, value: object) -> fmpq:
        """Read a number. They are cached, since most coefficients recur."""
        if (known := self.numbers.get(text := _as(str, value))) is None:
            known = self.numbers[text] = _number(text)
        return known

    def monomial(self, value: object) -> Monomial:
        exponents = _as(dict, value)
        for exponent in exponents.values():
            if type(exponent) is not int or exponent < 1:
                _as(int, exponent)
                raise InputError("an exponent is below 1")
        if (powers := tuple(exponents.items())) not in self.monomials:
            require_room(1, degree := sum(len(self.factors(x)) * e for x, e in powers))
            self.words += degree
            if self.words > MAX_WORDS:
                raise TooLarge(f"its monomials are past the limit of {MAX_WORDS:,} factors in all")
            self.monomials[powers] = tuple(
                sorted(y for x, e in powers for y in self.factors(x) * e)
            )
        return self.monomials[powers]


def _as(kind: type[T], value: object) -> T:
    if type(value) is not kind:  # not isinstance: true is no whole number
        raise InputError(f"expected {JSON_NAMES[kind]}, but found {_shown(value)}")
    return value


def _fields(value: object, names: str) -> list[Any]:
    fields = _as(dict, value)
    wanted = names.split()
    if odd := fields.keys() ^ wanted:
        name = min(odd)
        raise InputError(
            f"the field {_shown(name)} is {'unknown' if name in fields else 'missing'}"
        )
    return [fields[name] for name in wanted]


def _each(read: Callable[[Any], T], values: object) -> tuple[T, ...]:
    return tuple(map(read, _as(list, values)))


def _rows(values: object, width: int) -> list[list[Any]]:
    rows: list[list[Any]] = _as(list, values)
    for row in rows:
        if len(_as(list, row)) != width:
            raise InputError(f"expected lists of {width} items")
    return rows


def _index(value: object) -> Index:
    name, _, size = _as(str, value).partition(":")
    return components.index(name, size)


def _renaming(value: object) -> dict[Index, Index]:
    return {_index(old): _index(new) for old, new in _as(dict, value).items()}


def _sizes(value: object) -> dict[str, int]:
    return {components.identifier(x, "a size"): _as(int, n) for x, n in _as(dict, value).items()}


def _number(value: object) -> fmpq:
    if len(text := _as(str, value)) > MAX_DIGITS:
        raise TooLarge(f"a number is past the limit of {MAX_DIGITS:,} digits")
    if not RATIONAL.fullmatch(text):
        raise InputError(f'expected an exact number such as "-3/4", but found {_shown(text)}')
    return fmpq(text)


def _integers(value: object) -> tuple[int, ...]:
    row = _as(list, value)
    if set(map(type, row)) == {str} and all(map(SHORT_INTEGER.fullmatch, row)):
        return tuple(map(int, row))  # the bulk of a large file
    numbers = _each(_number, row)
    if any(number.q != 1 for number in numbers):
        raise InputError("a factor must hold whole numbers")
    return tuple(int(number.p) for number in numbers)


def _distinct(pairs: list[tuple[str, T]]) -> dict[str, T]:
    # JSON readers disagree on which copy counts, so two checkers could see two proofs.
    if len(fields := dict(pairs)) != len(pairs):
        raise InputError("a name occurs twice in one object")
    return fields


def _shown(value: object) -> str:
    if isinstance(value, list | dict):
        return JSON_NAMES[type(value)]
    return brief(json.dumps(value), 60)
