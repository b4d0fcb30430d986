"""From a centre's theorem to one on its distance from the mean, by steps that the kernel checks.

No step here is trusted: each subject compares the theorem with its own statement.
"""

from collections.abc import Mapping, Sequence

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, total
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.constants import Table
from sosproof.core.algebra.sums.tensors import symbols_in
from sosproof.core.kernel import (
    Assume,
    Cases,
    Computed,
    Identity,
    Instance,
    Multiple,
    Product,
    Squares,
    Step,
    Theorem,
    derive,
    load,
)
from sosproof.core.statements.distances import Beyond, X, mu, nu, p, v
from sosproof.core.verification.library import bundled

ONE = Polynomial.of(1)


def spectral_distance(
    centre: Theorem, stated: Relation, tables: Sequence[Table], numbers: Mapping[str, fmpq]
) -> Theorem:
    """The bundled lemma, for the tables X, nu and p. `stated` is a scaling of the conclusion."""
    (lemma,) = load(bundled()["spectral-centre-distance"]).check().values()
    values = {name: Polynomial.of(number) for name, number in numbers.items()}
    moment = p @ (X @ v - nu @ v) ** 2 / numbers["m"] <= numbers["lam"] * (v @ v)
    everywhere = Computed(moment, tables, _scaled(centre.step, centre.conclusion, stated))
    (entry,) = v[k := Index("k", "d")].variables
    towards_mean = Instance(everywhere, {entry: (mu - nu)[k]})
    proofs: list[Step] = []
    for g in sorted((g.substitute(values) for g in lemma.hypotheses), key=str):
        if isinstance(g, Relation) and "w" not in (symbols := symbols_in(g)):
            is_moment = "mu" in symbols
            proofs.append(
                Identity(g, (_times(numbers["m"], towards_mean),))
                if is_moment
                else Computed(g, tables)
            )
    step = Instance(lemma.step, values, tuple(proofs))
    return derive([step], lemma.parameters, [centre, lemma])[step]


def combinatorial_distance(centre: Theorem, s: Beyond) -> Theorem:
    """If rho were more than r + r₀, each marked bucket would lie r beyond the centre."""
    counting, excess = s.counting, s.rho - s.distance
    offsets = [Multiple(x, Assume(g)) for x, g in zip(counting.v, s.direction, strict=True)]
    along = total(x * g.polynomial for x, g in zip(counting.v, s.direction, strict=True))
    sphere = Assume(counting.sphere)
    projected = Identity(
        along + s.rho * counting.sphere.polynomial == 0, (*offsets, Multiple(s.rho, sphere))
    )
    too_far, proofs = Assume(excess > 0), list[Step]()
    assumed = {g.normalized(): g for g in centre.hypotheses}
    for b, boolean, near, beyond in zip(
        counting.b, counting.booleanity, s.near, counting.beyond, strict=True
    ):
        if (own := assumed.get(beyond.normalized())) is not None:
            terms = (
                _times(1, Assume(near)),
                Product(Squares(((fmpq(1), b),)), (too_far,)),
                Multiple(-excess, Assume(boolean)),
                Multiple(b, projected),
            )
            proofs.append(_scaled(Identity(beyond, terms), beyond, own))
    few = _scaled(
        Instance(centre.step, {}, tuple(proofs)), centre.conclusion, counting.at_most(s.bound)
    )
    surplus = _times(s.marked - s.bound)
    absurd = Identity(0 * ONE > 0, (_times(1, few), _times(1, Assume(s.enough)), surplus))
    within = Assume(excess <= 0)
    near_enough = Cases(excess, (("<=", within), (">", Identity(excess <= 0, (), absurd))))
    squares = (
        Multiple(-g.polynomial - 2 * s.rho * x, Assume(g))
        for x, g in zip(counting.v, s.direction, strict=True)
    )
    step = Identity(
        s.claim,
        (
            _times(s.distance, near_enough),
            _times(1, near_enough, Assume(s.rho >= 0)),
            Multiple(-(s.rho**2), sphere),
            *squares,
        ),
    )
    return derive([step], (), [centre])[step]


def _times(weight: fmpq | int, *premises: Step) -> Product:
    return Product(Squares(((fmpq(weight), ONE),)), premises)


def _scaled(step: Step, proved: Hypothesis, wanted: Hypothesis) -> Step:
    """From an inequality to a positive multiple of it."""
    if proved == wanted:
        return step
    assert isinstance(proved, Relation) and isinstance(wanted, Relation)
    return Identity(wanted, (_times(wanted.polynomial.lead / proved.polynomial.lead, step),))
