"""Means that withstand an adversary who replaces a fraction of the rows."""
