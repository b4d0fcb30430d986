"""Floating-point local search, and exact points near what it finds."""
