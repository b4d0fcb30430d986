"""Audits of least squares: how far dropping a few rows can move a coefficient."""
