"""For subjects whose proofs hold the data, as constants."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from sosproof.core.algebra import Hypothesis
from sosproof.core.algebra.data import Rationals, fingerprint
from sosproof.core.algebra.relation import names_of
from sosproof.core.algebra.sums.constants import Constant, Table, sizes_in
from sosproof.core.algebra.sums.contraction import Contraction
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.verification.fields import Subject, Unchecked, same_table
from sosproof.errors import InvalidCertificate


def table_of(theorems: Mapping[str, Theorem], symbol: str, *sizes: str) -> Rationals:
    """The entries of a constant. The kernel gives it one value in all the theorems."""
    table = next((t.constants[symbol] for t in theorems.values() if symbol in t.constants), None)
    if not isinstance(table, Table) or table.sizes != sizes:
        raise InvalidCertificate(f"it needs a table {symbol}, of the shape {' × '.join(sizes)}")
    entries = np.fromiter(table.entries, dtype=object).reshape(table.shape)
    return entries if table.scale == 1 else entries * table.scale


def written_out(
    relations: Collection[Hypothesis], constants: Iterable[Constant]
) -> list[Hypothesis]:
    """The ordinary relations that they stand for: one for each value of their free indices."""
    unrolling = Contraction(constants).unrolling()
    if odd := sizes_in(set().union(*map(names_of, relations))).difference(unrolling.sizes):
        raise InvalidCertificate(f"it is about every value of the size {min(odd)}")
    return [instance for relation in relations for instance in unrolling.instances(relation)]


def compared(subject: Subject, table: Rationals, data: object) -> dict[str, object]:
    """The checked field `data`, for the table that the proof is about."""
    require(fingerprint(table) == subject["data"], "its proof is not about its subject's data")
    if data is None:
        return {"data": Unchecked("not checked; pass the data set to check that it is the file's")}
    same_table(subject, data)
    return {"data": subject["data"]}
