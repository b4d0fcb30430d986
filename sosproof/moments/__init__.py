"""Pseudoexpectations: what algorithms take from a solved relaxation.

The type itself is in `expectation`. The modules that it stands on need no NumPy.
"""
