"""Statements for every size. Each is its claim, its hypotheses and a false twin of the claim."""

E = "mean[i in N]"
EE = "mean[i in N](mean[j in N]"
BOOLEAN = "w[i]^2 = w[i]"
SYMMETRIC = "A[i,j] = A[j,i]"
VARIANCE = f"({E}(x[i]^2) - {E}(x[i])^2)"
EDGES = f"{EE}(A[i,j]))"


def statement(claim, given="", true="1", false="0.99"):
    """The claim has a constant K, for which `false` is just too good."""
    return claim.replace("K", true), given, claim.replace("K", false)


CLASSICAL = {
    "Cauchy–Schwarz": statement("⟨x,y⟩^2 <= K*‖x‖^2*‖y‖^2", "x, y in R^d"),
    "Cauchy–Schwarz on a subset": statement(
        f"{E}(w[i]*a[i])^2 <= K*{E}(w[i])*{E}(w[i]*a[i]^2)", BOOLEAN
    ),
    "Hölder": statement(f"{E}(w[i]*a[i])^4 <= K*{E}(w[i])^3*{E}(w[i]*a[i]^4)", BOOLEAN),
    "power mean": statement(f"{E}(x[i])^4 <= K*{E}(x[i]^4)"),
    "Pearson, standardised": statement(
        f"K*{E}(x[i]^4) >= {E}(x[i]^3)^2 + 1", f"{E}(x[i]) = 0, {E}(x[i]^2) = 1"
    ),
    "Pearson": statement(
        f"K*{E}(x[i]^2)*{E}(x[i]^4) >= {E}(x[i]^3)^2 + {E}(x[i]^2)^3", f"{E}(x[i]) = 0"
    ),
    "triangle": statement("‖x + y‖^2 <= 2*K*‖x‖^2 + 2*‖y‖^2", "x, y in R^d"),
    "Frobenius norm of a product": statement(
        "‖A@B‖^2 <= K*‖A‖^2*‖B‖^2", "A in R^(m*n), B in R^(n*p)"
    ),
    "trace": statement("tr(A)^2 <= K*d*‖A‖^2", "A in R^(d*d)"),
    "4-cycles": statement(f"K*tr(A@A@A@A)/N^4 >= {EDGES}^4", f"A in R^(N*N), {SYMMETRIC}"),
    "Goodman": statement(
        f"tr(A@A@A)/N^3 >= 2*{EDGES}^2 - K*{EDGES}",
        f"A in R^(N*N), {SYMMETRIC}, A[i,j]^2 = A[i,j]",
    ),
    "Samuelson": statement(f"(x[i] - mean[j in N](x[j]))^2 <= K*(N - 1)*{VARIANCE}"),
    "norms": statement("sum[i in N](x[i]^4) <= K*sum[i in N](x[i]^2)^2"),
    "Chebyshev's sum": statement(
        f"{E}(x[i]*y[i]) >= K*{E}(x[i])*{E}(y[i])", "(x[i] - x[j])*(y[i] - y[j]) >= 0"
    ),
    "Popoviciu": statement(f"{VARIANCE} <= K/4", "0 <= x[i] <= 1"),
    "AM–HM": statement(f"K*{E}(x[i])*{E}(y[i]) >= 1", "x[i]*y[i] = 1, x[i] >= 0, y[i] >= 0"),
}

# These were written down before the search first ran.
HELD_OUT = {
    "Bhatia–Davis": statement(f"{VARIANCE} <= K*(M - {E}(x[i]))*({E}(x[i]) - m)", "m <= x[i] <= M"),
    "Engel": statement(
        "sum[i in N](a[i])^2 <= K*sum[i in N](b[i])*sum[i in N](a[i]^2*t[i])",
        "b[i]*t[i] = 1, b[i] > 0",
    ),
    "resilience": statement(
        f"{E}(w[i]*x[i])^2 <= K*{E}(w[i])*(1 - {E}(w[i]))*{E}(x[i]^2)",
        f"{BOOLEAN}, {E}(x[i]) = 0",
    ),
    "Grüss": statement(
        f"{E}(x[i]*y[i]) - {E}(x[i])*{E}(y[i]) <= K/4", "0 <= x[i] <= 1, 0 <= y[i] <= 1"
    ),
    "Bessel": statement(
        "⟨x,u⟩^2 + ⟨x,v⟩^2 <= K*‖x‖^2", "x, u, v in R^d, ‖u‖^2 = 1, ‖v‖^2 = 1, ⟨u,v⟩ = 0"
    ),
    "trace of a square": statement("tr(A@A) <= K*‖A‖^2", "A in R^(d*d)"),
    "Jensen in space": statement(f"‖{E}(X[i])‖^2 <= K*{E}(‖X[i]‖^2)", "X in R^(N*d)"),
    "collision probability": statement("K*sum[i in N](p[i]^2) >= 1/N", "sum[i in N](p[i]) = 1"),
    "Kantorovich": statement(f"{E}(x[i])*{E}(y[i]) <= 9*K/8", "1 <= x[i] <= 2, x[i]*y[i] = 1"),
    "Welch": statement("‖X‖^4 <= K*d*‖X@Xᵀ‖^2", "X in R^(N*d)"),
}
