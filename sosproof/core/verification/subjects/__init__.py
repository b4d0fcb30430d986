"""What a certificate is about, rebuilt from its parameters and matched against its theorems.

Each kind of subject is a module here, with `_` for `-` in its name. Its function
`check(subject, theorems, data)` returns only what it has checked, or raises `InvalidCertificate`.
A kind that evidence against a claim may have also has `check_evidence(subject, evidence, data)`.
Under the key `IMPLIED`, `check` may return further theorems by name, that follow from the file's.
"""

from collections.abc import Mapping
from importlib import import_module
from pkgutil import iter_modules

from sosproof.core.algebra.printing import brief
from sosproof.core.kernel import Evidence, Theorem
from sosproof.errors import InvalidCertificate

IMPLIED = "implied theorems"


def checked(
    subject: Mapping[str, str], content: Mapping[str, Theorem] | Evidence, data: object
) -> dict[str, object]:
    kinds = {module.name.replace("_", "-"): module.name for module in iter_modules(__path__)}
    if (kind := subject.get("kind")) not in kinds:
        raise InvalidCertificate(f"its subject is of an unknown kind, {brief(ascii(kind))}")
    module = import_module(f"{__name__}.{kinds[kind]}")
    check = getattr(module, "check" if isinstance(content, Mapping) else "check_evidence", None)
    if check is None:
        raise InvalidCertificate(f"a subject of the kind {kind} needs a proof")
    return {"kind": kind, **check(subject, content, data)}
