"""A folder of what finished searches found, so that a batch can be resumed.

A record holds findings, not answers: it is trusted no more than the search was.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION
from sosproof.core.algebra.polynomial import checked_name
from sosproof.core.kernel import Certificate, Counterexample, ExactPseudoexpectation
from sosproof.core.kernel.certificate import MAX_MEGABYTES
from sosproof.errors import Error, InputError, TooLarge
from sosproof.files import PathLike, read_text, write_text
from sosproof.moments import storage
from sosproof.search.findings import Cause, Dual, Estimate, Finding, Point, Proof, Unknown
from sosproof.search.problems import Problem
from sosproof.search.results import Answer

T = TypeVar("T")

CORRUPT_RECORD = (
    Error,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


class ResultCache:
    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use the folder {folder}: {error.strerror}") from None

    def keep(self, problem: Problem[Answer], seconds: float, findings: list[Finding]) -> None:
        record = {"time_limit": str(seconds), "findings": list(map(_written, findings))}
        write_text(self.path(problem), json.dumps(record))

    def recall(self, problem: Problem[Answer]) -> tuple[Answer, float] | None:
        """The answer, checked anew, and its time limit. None if the record is missing or bad."""
        with suppress(*CORRUPT_RECORD):
            record = json.loads(read_text(self.path(problem), 3 * MAX_MEGABYTES))
            answer = problem.answer(list(map(_read, record["findings"])))
            return answer, float(record["time_limit"])
        return None

    def path(self, problem: Problem[Answer]) -> Path:
        """By content, so that problems may be renamed, reordered and edited between runs."""
        return self.folder / f"{hashlib.sha256(problem.key.encode()).hexdigest()[:32]}.record"


def _written(finding: Finding) -> dict[str, Any]:
    match finding:
        case Proof(certificate, refutation, bound, dual):
            refuted = refutation and refutation.to_json()
            fields = {"proof": certificate.to_json(), "refutation": refuted, "bound": str(bound)}
            with suppress(TooLarge):  # the bound is worth keeping without its dual
                return fields | {"dual": dual and storage.to_json(*dual)}
            return fields
        case Point(values, box) if box:
            return {
                "irrational": Certificate(Counterexample((), CONTRADICTION, values, box)).to_json()
            }
        case Point(values):
            return {"point": {name: str(value) for name, value in values.items()}}
        case Estimate(value, minimizers, flat):
            return {"estimate": value, "minimizers": minimizers, "flat": bool(flat)}
        case Unknown(cause, reason, moments):
            evidence = moments and Certificate(moments).to_json()
            return {"cause": cause, "reason": reason, "moments": evidence}
        case _:
            return {"evidence": Certificate(finding).to_json()}


def _read(fields: dict[str, Any]) -> Finding:
    if "proof" in fields:
        refutation = fields["refutation"] and Certificate.from_json(fields["refutation"])
        dual = Dual(*storage.from_json(fields["dual"])) if fields.get("dual") else None
        return Proof(
            Certificate.from_json(fields["proof"]), refutation, fmpq(fields["bound"]), dual
        )
    if "point" in fields:
        return Point(_named(fields["point"], fmpq))
    if "irrational" in fields:
        if not isinstance(
            found := Certificate.from_json(fields["irrational"]).content, Counterexample
        ):
            raise ValueError("a damaged record")
        return found.place
    if "evidence" in fields:
        held = Certificate.from_json(fields["evidence"]).content
        if not isinstance(held, ExactPseudoexpectation):
            raise ValueError("a damaged record")
        return held
    if "estimate" in fields:
        value = None if fields["estimate"] is None else float(fields["estimate"])
        minimizers = [_named(point, float) for point in fields["minimizers"]]
        return Estimate(value, minimizers, fields["flat"] is True)
    moments = fields["moments"] and Certificate.from_json(fields["moments"]).content
    if not (isinstance(moments, ExactPseudoexpectation | None) and fields["reason"].isprintable()):
        raise ValueError("a damaged record")
    return Unknown(Cause(fields["cause"]), fields["reason"], moments)


def _named(values: dict[str, Any], number: Callable[[Any], T]) -> dict[str, T]:
    return {checked_name(name): number(value) for name, value in values.items()}
