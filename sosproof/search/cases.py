"""Case splits that the user asks for. Each case is a search of its own."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product

from sosproof.core.algebra import Polynomial, Relation, compare
from sosproof.core.algebra.printing import brief
from sosproof.core.kernel import Cases, Certificate
from sosproof.core.syntax import Reader, is_list
from sosproof.errors import InputError, TooLarge
from sosproof.parallel import imap_unordered
from sosproof.search.findings import Finding, Point, Proof, Unknown, claim_of
from sosproof.worker import Deadline

MAX_SPLITS = 10
SIDES = (">=", "<=")

Case = tuple[Relation, ...]


def read_splits(reader: Reader, source: object) -> tuple[Polynomial, ...]:
    """One polynomial, or a list of them."""
    if source is None:
        return ()
    sources = source if is_list(source) else [source]
    splits = tuple(dict.fromkeys(map(reader.expression, sources)))
    if odd := [p for p in splits if p.symbols]:
        raise InputError(f"cases split on the signs of polynomials, and {brief(odd[0])} is none")
    if len(splits) > MAX_SPLITS:
        raise TooLarge(f"the cases are past the limit of {MAX_SPLITS} polynomials")
    if constants := [p for p in splits if not p.degree]:
        raise InputError(f"cannot split on the sign of the number {brief(constants[0])}")
    return splits


def by_cases(
    solve: Callable[[Case, Deadline], Finding],
    splits: Sequence[Polynomial],
    n_jobs: int | None,
    deadline: Deadline,
) -> Finding:
    """Solve under every choice of signs, and join the findings. A counterexample ends it."""
    cases = list(product(*([compare(p, side, 0 * p) for side in SIDES] for p in splits)))
    found: dict[int, Finding] = {}
    with closing(imap_unordered(solve, cases, n_jobs, deadline)) as findings:
        for place, finding in findings:
            if isinstance(finding, Point):
                return finding
            found[place] = finding
    proofs = []
    for place, case in enumerate(cases):
        if isinstance(finding := found[place], Unknown):
            where = f"in the case {brief(', '.join(map(brief, case)), 300)}: " if case else ""
            return replace(finding, reason=where + finding.reason)
        assert isinstance(finding, Proof)
        proofs.append(finding)
    for p in reversed(splits):  # neighbours differ in the last sign
        proofs = list(map(partial(_joined, p), proofs[::2], proofs[1::2]))
    return proofs[0]


def _joined(p: Polynomial, above: Proof, below: Proof) -> Proof:
    def join(*certificates: Certificate) -> Certificate:
        steps = map(claim_of, certificates)
        return Certificate({"claim": Cases(p, tuple(zip(SIDES, steps, strict=True)))})

    # An empty case is normal. The hypotheses are contradictory only if both are empty.
    refutation = above.refutation and below.refutation and join(above.refutation, below.refutation)
    return Proof(join(above.certificate, below.certificate), refutation)
