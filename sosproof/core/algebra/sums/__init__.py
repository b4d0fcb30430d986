"""Polynomials in indexed symbols and their sums, which stand for one polynomial at every size."""
