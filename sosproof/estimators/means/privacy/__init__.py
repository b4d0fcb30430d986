"""Differentially private means. docs/privacy.md gives the proof of each.

No data value may raise, warn, or decide a bound, a grid or a count of rounds.
"""
