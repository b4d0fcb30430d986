"""That an SMT-LIB script is unsatisfiable, or has a model. The data is the script's path."""

import os
from collections.abc import Mapping

from sosproof.core.algebra import CONTRADICTION
from sosproof.core.kernel import Counterexample, Evidence, Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_proves
from sosproof.core.syntax.smtlib import Script, read_script
from sosproof.core.verification.fields import Unchecked, require_fields
from sosproof.errors import InputError

UNCHECKED = {"script": Unchecked("not checked; pass the .smt2 file as the data")}


def check(
    subject: Mapping[str, str], theorems: Mapping[str, Theorem], data: object
) -> dict[str, object]:
    require_fields(subject, "")
    if data is None:
        return dict(UNCHECKED)
    require(bool(theorems), "it holds no refutation")
    require_refutation(_script(data), *theorems.values())
    return {"script": "unsat"}


def check_evidence(
    subject: Mapping[str, str], evidence: Evidence, data: object
) -> dict[str, object]:
    require_fields(subject, "")
    if data is None:
        return dict(UNCHECKED)
    require_model(_script(data), evidence)
    return {"script": "sat"}


def require_refutation(script: Script, *theorems: Theorem) -> None:
    allowed = set(map(script.formula.hypothesis, script.formula.rules()))
    for theorem in theorems:
        require_proves(theorem, CONTRADICTION, allowed)


def require_model(script: Script, evidence: Evidence) -> None:
    is_model = isinstance(evidence, Counterexample) and script.holds_at(evidence.place)
    require(is_model, "it holds no model of the script")


def _script(data: object) -> Script:
    if not isinstance(data, str | os.PathLike):
        raise InputError("the certificate is about an SMT-LIB script: pass its path as the data")
    return read_script(data)
