"""Spectral and combinatorial centres: their programs, exact bounds and certificates."""
