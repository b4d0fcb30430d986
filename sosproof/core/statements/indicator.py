"""What an Iη certificate says. The builder and `verify` both take the statements from here."""

from __future__ import annotations

from dataclasses import dataclass

from flint import fmpq, fmpq_mat, fmpq_poly

from sosproof.core.algebra import Relation, total
from sosproof.core.algebra.matrices import quadratic_form
from sosproof.core.algebra.polynomial import indexed, variable
from sosproof.core.algebra.univariate import sparse
from sosproof.core.statements.laws import Law

Statement = tuple[list[Relation], Relation]  # hypotheses, and a claim

CONDITIONS = {
    "nonnegative": "condition 0, I(z) >= 0",
    "dominates": "condition 1, I(z) >= 1 - z^2/(eta*rho)^2",
    "expectation": "condition 2, |v|^2 * E I(<X, v>) <= c*eta*rho^2",
}
ONE = fmpq(1)


@dataclass(frozen=True)
class Setting:
    """X is a linear image A·Y of the law, with `covariance` AAᵀ between low·I and high·I."""

    eta: fmpq
    law: Law
    rho: fmpq = ONE
    covariance: tuple[tuple[fmpq, ...], ...] = ()
    low: fmpq = ONE
    high: fmpq = ONE

    @property
    def spread(self) -> fmpq:
        """The greatest s = vᵀAAᵀv on the ball. ⟨X, v⟩ is distributed as √s times a coordinate."""
        return self.high * self.rho**2

    def statements(self, f: fmpq_poly, c: fmpq) -> dict[str, Statement]:
        z, s, indicator = variable("z"), variable("s"), sparse(f, "z")
        # As ‖v‖² <= s/low, the third is condition 2 in every dimension at once.
        bound = self.low * c * self.eta * self.rho**2
        return {
            "nonnegative": ([], indicator >= 0),
            "dominates": ([], indicator >= 1 - z**2 / (self.eta * self.rho) ** 2),
            "expectation": ([s >= 0, s <= self.spread], s * sparse(self.law.mean(f), "s") <= bound),
        }

    def spectrum(self) -> dict[str, Statement]:
        """Under a linear map, that `low` and `high` bound the covariance."""
        if not self.covariance:
            return {}
        v = indexed("v", len(self.covariance))
        form, norm = quadratic_form(v, fmpq_mat(self.covariance)), total(p * p for p in v)
        return {"low": ([], form >= self.low * norm), "high": ([], form <= self.high * norm)}

    def subject(self, f: fmpq_poly, c: fmpq) -> dict[str, str]:
        """All that `verify` needs to rebuild the statements."""
        fields = {"kind": "anticoncentration", "law": self.law, "eta": self.eta, "rho": self.rho}
        if self.covariance:
            rows = ";".join(",".join(map(str, row)) for row in self.covariance)
            fields |= {"covariance": rows, "low": self.low, "high": self.high}
        fields |= {"c": c, "coefficients": ",".join(map(str, f.coeffs()))}
        return {name: str(value) for name, value in fields.items()}
