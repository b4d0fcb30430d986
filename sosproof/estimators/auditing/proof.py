"""Turns the bounds that were found in floating point into one certificate."""

from __future__ import annotations

from functools import cache, cached_property, partial
from math import frexp
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, Relation
from sosproof.core.algebra.numbers import binary, short_decimal
from sosproof.core.algebra.sums.tensors import Tensor, identity, sum_over
from sosproof.core.algebra.sums.unrolling import entry_name
from sosproof.core.kernel import Assume, Identity, Instance, Multiple, Step
from sosproof.core.statements import audit
from sosproof.estimators.auditing import lemmas
from sosproof.estimators.auditing.planning import Bound
from sosproof.estimators.auditing.regression import Regression
from sosproof.estimators.auditing.spread import OfDegree2, OfDegree4, Spread
from sosproof.exact.facts import Fact
from sosproof.exact.terms import over, times
from sosproof.lemmas import WrongStep
from sosproof.lemmas.data import DataProof
from sosproof.sdp.blocks import pack
from sosproof.sos.basis import MonomialBasis
from sosproof.sos.program import AffinePolynomial, SOSConstraint, SOSProgram
from sosproof.sos.reductions import reduce
from sosproof.sos.reductions.compilation import Compilation
from sosproof.sos.reductions.homogeneity import Homogeneity
from sosproof.sos.rounding.grams import round_grams

BITS = 34  # of the largest weight; the least may be 10⁷ times smaller
CENTRE_BITS = 46  # below the largest residual, since a subset may fit far better than all rows
ROW_BITS = 26  # enough for `lemmas.ROUNDING` at the limit on size
DIGITS = fmpq(1, 10**4)  # a bound is rounded up by this share of its move, at most


class AuditProof(DataProof):
    def __init__(self, regression: Regression) -> None:
        super().__init__()
        self.regression = regression
        X, _ = self.table("X", regression.rows, "N", "d"), self.table("y", regression.labels, "N")
        self.T, self.S = (
            self.table(name, np.array(matrix.tolist(), dtype=object), "d", "d")
            for name, matrix in (("T", regression.T), ("S", regression.T.inv()))
        )
        self.Z = self.define("Z", X @ self.T)
        self.unit, self.spread, self.inverse = (
            cache(self._unit),
            cache(self._spread),
            self._inverse(),
        )

    def bound(self, found: Bound) -> tuple[fmpq, Step] | None:
        """A number U and a proof that side·l[column] <= U, unless floating point misled."""
        try:
            return self._bound(found)
        except (WrongStep, ZeroDivisionError):
            return None

    def _bound(self, found: Bound) -> tuple[fmpq, Step]:
        K, spread = self.spread(found.spread, found.drop)
        values = self._around_fit(found) | {"K": K, "drop": found.drop}
        majorant = lemmas.majorant().instance(self.substitution(lemmas.coefficient_bound(), values))
        peak = _maximum(self.contraction.relation(majorant >= 0).polynomial, len(found.u))
        move = abs(peak - found.side * self.regression.fit[found.column, 0])
        slack = DIGITS * (move or abs(peak) or DIGITS**10)
        U = short_decimal(peak + slack / 100, peak + slack)
        fact = self.apply(
            lemmas.coefficient_bound(), values | {"U": U}, spread, self.quadratic(majorant <= U)
        )
        (key,) = lemmas.v[lemmas.j].variables
        offset = (self.S @ audit.l - values["centre"])[lemmas.j]
        return U, Instance(fact.step, {key: offset}, (self.inverse,))

    def sign(self, found: Bound) -> Step | None:
        """That side·l[column] < 0, if the rounded bound still shows it."""
        if not (proved := self.bound(found)) or proved[0] >= 0:
            return None
        claim = found.side * (self.unit(found.column) @ audit.l) < 0
        return Identity(claim, (times(-proved[0]), times(1, proved[1])))

    @cached_property
    def well_rounded(self) -> Fact:
        self.rounded("R", self.regression.Z, "N", "d", bits=ROW_BITS)
        return self.quadratic(lemmas.well_rounded())

    def _unit(self, column: int) -> Tensor:
        entries = np.eye(self.regression.T.nrows(), dtype=int)[column]
        return self.table(audit.unit(column).name, entries, "d")

    def _inverse(self) -> Step:
        """T·S·l = l, so every model has whitened coordinates."""
        j, m = lemmas.j, lemmas.m
        is_inverse = self.computed((self.T @ self.S)[m, j] == identity("d")[m, j])
        term = over(Multiple(audit.l[j], is_inverse.step), [j])
        return Identity((self.T @ self.S @ audit.l)[m] == audit.l[m], (term,))

    def _around_fit(self, found: Bound) -> dict[str, Any]:
        """The lemma's constants. The search had v in `unit`s, and the coefficient in `scale`s."""
        regression, Z = self.regression, self.Z
        unit, scale = regression.unit, regression.direction(found.column)[1]
        step, pairs = (
            unit / 2**CENTRE_BITS,
            zip(regression.origin.entries(), found.centre, strict=True),
        )
        whole = [((x + unit * binary(move)) / step).floor() for x, move in pairs]
        centre = self.table("centre", np.array(whole), "d", scale=step)
        u = self.rounded("u", found.u, "d", bits=BITS, scale=scale / unit)
        slope = self.rounded("slope", found.shift[1:], "d", bits=BITS, scale=scale / unit)
        t, r = _short(found.t) * scale / unit**2, self.define("r", audit.y - Z @ centre)
        return self._weights(found.a, scale) | {
            "e": found.side * self.unit(found.column),
            "centre": centre,
            "u": u,
            "t": t,
            "r": r,
            "b": self.define("b", -(Z @ u) * r),
            "g": self.define("g", Z @ u - t * r),
            "level": _short(found.shift[0]) * scale,
            "slope": slope,
        }

    def _weights(self, weights: Floats, scale: fmpq) -> dict[str, Any]:
        """For scores that are `scale` times those of the search."""
        a = self.rounded("a", weights[:-1], "N", bits=BITS, up=True, scale=1 / scale)
        least = (1 + 1e-12) / (16 * self.floats(a * scale))
        c, alpha = (
            self.rounded("c", least, "N", bits=BITS, up=True, scale=scale),
            _short(weights[-1]),
        )
        return {"a": a, "c": c, "alpha": alpha / scale, "gamma": scale / (16 * alpha)}

    def _spread(self, found: Spread, drop: int) -> tuple[Tensor, Fact]:
        """K and its fact. A lemma for more rows holds for fewer."""
        if drop < found.drop:
            K, fact = self.spread(found, found.drop)
            terms = times(1, Assume(audit.cardinality(drop))), times(found.drop - drop)
            weaker = Identity(audit.cardinality(found.drop), terms)
            return K, Fact(fact.relation, Instance(fact.step, {}, (weaker,)))
        return self._degree_2(found) if isinstance(found, OfDegree2) else self._degree_4(found)

    def _degree_2(self, found: OfDegree2) -> tuple[Tensor, Fact]:
        Z, i, level = self.Z, lemmas.i, _short(found.level)
        # Rounding down keeps hᵢ‖Zᵢ‖² below the level.
        h = self.table("h", np.floor(found.h * (2**24 - 1)).astype(int), "N", scale=fmpq(1, 2**24))
        gram = sum_over(h[i] * Tensor(("d", "d"), lambda j, m: Z[i, j] * Z[i, m]), [i])
        K = self.define("K", gram - found.drop * level * identity("d"))
        values = {"h": h, "level": level, "K": K, "drop": found.drop}
        return K, self.apply(lemmas.spread_of_degree_2(), values)

    def _degree_4(self, found: OfDegree4) -> tuple[Tensor, Fact]:
        lemma, kappa = lemmas.spread_of_degree_4(), _short(found.K[0, 0])
        well_rounded = self.well_rounded  # first, since it makes R a constant
        values = self._weights(found.weights.a, fmpq(1)) | {
            "Lambda": self.rounded("Lambda", found.shift, "d", "d", bits=BITS),
            "kappa": kappa,
            "drop": found.drop,
        }
        quartic = lemmas.quartic().instance(self.substitution(lemma, values))
        facts = well_rounded, self.ordinary(quartic, partial(_rounded, found.gram, len(found.K)))
        return lemmas.after_rounding(kappa), self.apply(lemma, values, *facts)


def _short(value: float) -> fmpq:
    """With `BITS` bits."""
    fraction, exponent = frexp(value)
    return fmpq(2) ** (exponent - BITS) * fmpq(round(fraction * 2**BITS))


def _maximum(q: Polynomial, dimension: int) -> fmpq:
    """Of a concave quadratic in the entries of v."""
    names = [entry_name("v", (j,)) for j in range(dimension)]
    slopes = [q.derivative(x) for x in names]
    hessian = fmpq_mat([[p.terms.get((x,), 0) for x in names] for p in slopes])
    top = hessian.solve(fmpq_mat([[-p.constant] for p in slopes]))
    return q.at(dict(zip(names, top.entries(), strict=True)))


def _rounded(gram: Floats, dimension: int, claim: Relation) -> Step:
    """A proof of a quartic, from a Gram matrix over the products vᵢvⱼ with i <= j."""
    q, names = claim.polynomial, [entry_name("v", (j,)) for j in range(dimension)]
    constraint = SOSConstraint(AffinePolynomial(q), (), MonomialBasis.dense(4, names, ()))
    reduced = reduce(SOSProgram.of(constraint), [Homogeneity(), Compilation()])
    assert reduced
    (constraint,) = reduced.program.constraints
    pairs = zip(*np.triu_indices(dimension), strict=True)
    place = {tuple(sorted([names[i], names[j]])): k for k, (i, j) in enumerate(pairs)}
    order = [place[min(z.terms)] for z in constraint.module.blocks[0].basis]
    if (terms := round_grams(constraint, q, pack([gram[np.ix_(order, order)]]), fmpq(1))) is None:
        raise WrongStep("the Gram matrix of the rows' fourth moments could not be rounded")
    return Identity(claim, terms)
